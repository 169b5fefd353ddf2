; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"array(key=4, value=524288, entries=1)" = type { [5 x ptr] }
%"array(key=4, value=280, entries=1)" = type { [5 x ptr] }
%"array(key=4, value=64, entries=1, flags=0x400)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@followed = dso_local global %"array(key=4, value=524288, entries=1)" zeroinitializer, section ".maps", align 8
@sites = dso_local global %"array(key=4, value=280, entries=1)" zeroinitializer, section ".maps", align 8
@direct = dso_local global %"array(key=4, value=64, entries=1, flags=0x400)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__constants = dso_local externally_initialized constant [216 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [32 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define internal i64 @namespace_pid(i64 %0) #0 {
entry:
  %turn = alloca i64, align 8
  %stack = alloca [8 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %1 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 16), align 4
  %2 = zext i32 %1 to i64
  %3 = add i64 %0, %2
  %peek = getelementptr i8, ptr %stack, i64 0
  %probe_read_kernel = call i64 inttoptr (i64 113 to ptr)(ptr %peek, i64 8, i64 %3)
  %peek4 = getelementptr i8, ptr %stack, i64 0
  %4 = load i64, ptr %peek4, align 8
  %5 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 32), align 4
  %6 = zext i32 %5 to i64
  %7 = add i64 %4, %6
  %peek5 = getelementptr i8, ptr %stack, i64 0
  %probe_read_kernel6 = call i64 inttoptr (i64 113 to ptr)(ptr %peek5, i64 8, i64 %7)
  %peek7 = getelementptr i8, ptr %stack, i64 0
  %8 = load i64, ptr %peek7, align 8
  %9 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 48), align 4
  %10 = zext i32 %9 to i64
  %11 = add i64 %8, %10
  %peek8 = getelementptr i8, ptr %stack, i64 0
  %probe_read_kernel9 = call i64 inttoptr (i64 113 to ptr)(ptr %peek8, i64 4, i64 %11)
  %peek10 = getelementptr i8, ptr %stack, i64 0
  %12 = load i32, ptr %peek10, align 4
  %13 = zext i32 %12 to i64
  %14 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 64), align 4
  %15 = zext i32 %14 to i64
  %16 = add i64 %8, %15
  store i64 0, ptr %turn, align 8
  br label %repeat

repeat:                                           ; preds = %done2, %body
  %17 = load i64, ptr %turn, align 8
  %18 = call i64 asm sideeffect "", "=r,0"(i64 %17)
  %19 = icmp ult i64 %13, %18
  br i1 %19, label %then, label %done

then:                                             ; preds = %repeat
  br label %exit

done:                                             ; preds = %repeat
  %20 = mul i64 %18, 16
  %21 = add i64 %16, %20
  %22 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 80), align 4
  %23 = zext i32 %22 to i64
  %24 = add i64 %21, %23
  %peek11 = getelementptr i8, ptr %stack, i64 0
  %probe_read_kernel12 = call i64 inttoptr (i64 113 to ptr)(ptr %peek11, i64 8, i64 %24)
  %peek13 = getelementptr i8, ptr %stack, i64 0
  %25 = load i64, ptr %peek13, align 8
  %26 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 96), align 4
  %27 = zext i32 %26 to i64
  %28 = add i64 %25, %27
  %peek14 = getelementptr i8, ptr %stack, i64 0
  %probe_read_kernel15 = call i64 inttoptr (i64 113 to ptr)(ptr %peek14, i64 4, i64 %28)
  %peek16 = getelementptr i8, ptr %stack, i64 0
  %29 = load i32, ptr %peek16, align 4
  %30 = zext i32 %29 to i64
  %31 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 8), align 8
  %32 = icmp eq i64 %30, %31
  br i1 %32, label %then1, label %done2

then1:                                            ; preds = %done
  %33 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 112), align 4
  %34 = zext i32 %33 to i64
  %35 = add i64 %21, %34
  %peek17 = getelementptr i8, ptr %stack, i64 0
  %probe_read_kernel18 = call i64 inttoptr (i64 113 to ptr)(ptr %peek17, i64 4, i64 %35)
  %peek19 = getelementptr i8, ptr %stack, i64 0
  %36 = load i32, ptr %peek19, align 4
  %37 = zext i32 %36 to i64
  br label %exit

done2:                                            ; preds = %done
  %38 = add i64 %18, 1
  store i64 %38, ptr %turn, align 8
  %39 = icmp ult i64 %38, 8
  br i1 %39, label %repeat, label %done3

done3:                                            ; preds = %done2
  br label %exit

exit:                                             ; preds = %done3, %then1, %then
  %result = phi i64 [ 0, %then ], [ %37, %then1 ], [ 0, %done3 ]
  ret i64 %result
}

; Function Attrs: nounwind
define internal i64 @read_kernel(i64 %0, i64 %1, i64 %2, i64 %3) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %probe_read_kernel = call i64 inttoptr (i64 113 to ptr)(i64 %0, i64 %1, i64 %2)
  %4 = icmp ne i64 %probe_read_kernel, 0
  br i1 %4, label %then, label %done

then:                                             ; preds = %body
  %5 = inttoptr i64 %3 to ptr
  %6 = atomicrmw add ptr %5, i64 1 seq_cst, align 8
  br label %done

done:                                             ; preds = %then, %body
  br label %exit

exit:                                             ; preds = %done
  ret i64 0
}

; Function Attrs: nounwind
define dso_local i64 @tracepoint_syscalls_sys_enter_read_1(ptr %ctx) #0 section "tracepoint" {
entry:
  %choice64 = alloca i64, align 8
  %bounded59 = alloca i64, align 8
  %bounded = alloca i64, align 8
  %choice47 = alloca i64, align 8
  %choice45 = alloca i64, align 8
  %followed = alloca i64, align 8
  %choice41 = alloca i64, align 8
  %choice = alloca i64, align 8
  %stack = alloca [40 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %2 = load volatile i64, ptr @__bt__constants, align 8
  %3 = icmp ne i64 %2, 0
  br i1 %3, label %then1, label %done6

then1:                                            ; preds = %done
  %4 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 8), align 8
  %5 = icmp ne i64 %4, 0
  br i1 %5, label %then2, label %else

then2:                                            ; preds = %then1
  %get_current_task = call i64 inttoptr (i64 35 to ptr)() #3
  %6 = call i64 @namespace_pid(i64 %get_current_task)
  store i64 %6, ptr %choice, align 8
  br label %done3

else:                                             ; preds = %then1
  %get_current_pid_tgid = call i64 inttoptr (i64 14 to ptr)() #3
  %7 = lshr i64 %get_current_pid_tgid, 32
  store i64 %7, ptr %choice, align 8
  br label %done3

done3:                                            ; preds = %else, %then2
  %8 = load i64, ptr %choice, align 8
  %9 = icmp ne i64 %8, %2
  br i1 %9, label %then4, label %done5

then4:                                            ; preds = %done3
  br label %exit

done5:                                            ; preds = %done3
  br label %done6

done6:                                            ; preds = %done5, %done
  %10 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 128), align 8
  %11 = icmp ne i64 %10, 0
  br i1 %11, label %then7, label %done25

then7:                                            ; preds = %done6
  %12 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 8), align 8
  %13 = icmp ne i64 %12, 0
  br i1 %13, label %then8, label %else9

then8:                                            ; preds = %then7
  %get_current_task40 = call i64 inttoptr (i64 35 to ptr)() #3
  %14 = call i64 @namespace_pid(i64 %get_current_task40)
  store i64 %14, ptr %choice41, align 8
  br label %done10

else9:                                            ; preds = %then7
  %get_current_pid_tgid42 = call i64 inttoptr (i64 14 to ptr)() #3
  %15 = lshr i64 %get_current_pid_tgid42, 32
  store i64 %15, ptr %choice41, align 8
  br label %done10

done10:                                           ; preds = %else9, %then8
  %16 = load i64, ptr %choice41, align 8
  store i64 0, ptr %followed, align 8
  %zero = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %zero, align 8
  %zero43 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @followed, ptr %zero43)
  %17 = icmp ne ptr %map_lookup_elem, null
  br i1 %17, label %then11, label %done12

then11:                                           ; preds = %done10
  %18 = lshr i64 %16, 3
  %19 = call i64 asm sideeffect "", "=r,0"(i64 %18)
  %20 = and i64 %19, 524280
  %21 = getelementptr i8, ptr %map_lookup_elem, i64 %20
  %22 = and i64 %16, 63
  %23 = shl i64 1, %22
  %24 = load volatile i64, ptr %21, align 8
  %25 = and i64 %24, %23
  store i64 %25, ptr %followed, align 8
  br label %done12

done12:                                           ; preds = %then11, %done10
  %26 = load i64, ptr %followed, align 8
  %27 = icmp eq i64 %26, 0
  br i1 %27, label %then13, label %done14

then13:                                           ; preds = %done12
  br label %exit

done14:                                           ; preds = %done12
  %28 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 136), align 8
  %29 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 8), align 8
  %30 = icmp ne i64 %29, 0
  br i1 %30, label %then15, label %else16

then15:                                           ; preds = %done14
  %get_current_task44 = call i64 inttoptr (i64 35 to ptr)() #3
  %31 = call i64 @namespace_pid(i64 %get_current_task44)
  store i64 %31, ptr %choice45, align 8
  br label %done17

else16:                                           ; preds = %done14
  %get_current_pid_tgid46 = call i64 inttoptr (i64 14 to ptr)() #3
  %32 = lshr i64 %get_current_pid_tgid46, 32
  store i64 %32, ptr %choice45, align 8
  br label %done17

done17:                                           ; preds = %else16, %then15
  %33 = load i64, ptr %choice45, align 8
  %34 = icmp eq i64 %33, %28
  br i1 %34, label %then18, label %else19

then18:                                           ; preds = %done17
  %get_current_task_btf = call i64 inttoptr (i64 158 to ptr)() #3
  %35 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 144), align 4
  %36 = zext i32 %35 to i64
  %37 = add i64 %get_current_task_btf, %36
  %38 = inttoptr i64 %37 to ptr
  %39 = load volatile i64, ptr %38, align 8
  %40 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 160), align 4
  %41 = zext i32 %40 to i64
  %42 = add i64 %get_current_task_btf, %41
  %43 = inttoptr i64 %42 to ptr
  %44 = load volatile i64, ptr %43, align 8
  %45 = icmp eq i64 %39, %44
  %46 = zext i1 %45 to i64
  store i64 %46, ptr %choice47, align 8
  br label %done20

else19:                                           ; preds = %done17
  store i64 0, ptr %choice47, align 8
  br label %done20

done20:                                           ; preds = %else19, %then18
  %47 = load i64, ptr %choice47, align 8
  %48 = icmp ne i64 %47, 0
  br i1 %48, label %then21, label %done24

then21:                                           ; preds = %done20
  %get_current_task_btf48 = call i64 inttoptr (i64 158 to ptr)() #3
  %task_pt_regs = call i64 inttoptr (i64 175 to ptr)(i64 %get_current_task_btf48)
  %49 = inttoptr i64 %task_pt_regs to ptr
  %50 = getelementptr i8, ptr %49, i64 120
  %51 = load volatile i64, ptr %50, align 8
  %52 = icmp eq i64 %51, 59
  %53 = zext i1 %52 to i64
  %54 = icmp eq i64 %53, 0
  br i1 %54, label %then22, label %done23

then22:                                           ; preds = %then21
  br label %exit

done23:                                           ; preds = %then21
  br label %done24

done24:                                           ; preds = %done23, %done20
  br label %done25

done25:                                           ; preds = %done24, %done6
  %get_current_task49 = call i64 inttoptr (i64 35 to ptr)() #3
  %55 = load volatile i8, ptr getelementptr (i8, ptr @__bt__constants, i64 184), align 1
  %56 = zext i8 %55 to i64
  %57 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 180), align 4
  %58 = zext i32 %57 to i64
  %59 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 176), align 4
  %60 = zext i32 %59 to i64
  %61 = add i64 %get_current_task49, %60
  %field = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %field, align 8
  %62 = call i64 asm sideeffect "", "=r,0"(i64 %58)
  %63 = icmp ult i64 8, %62
  br i1 %63, label %then26, label %else27

then26:                                           ; preds = %done25
  store i64 8, ptr %bounded, align 8
  br label %done28

else27:                                           ; preds = %done25
  %64 = call i64 asm sideeffect "", "=r,0"(i64 %62)
  store i64 %64, ptr %bounded, align 8
  br label %done28

done28:                                           ; preds = %else27, %then26
  %65 = load i64, ptr %bounded, align 8
  %66 = call i64 asm sideeffect "", "=r,0"(i64 %65)
  %field50 = getelementptr i8, ptr %stack, i64 0
  %67 = ptrtoint ptr %field50 to i64
  %68 = call i64 @read_kernel(i64 %67, i64 %66, i64 %61, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %field51 = getelementptr i8, ptr %stack, i64 0
  %69 = load i64, ptr %field51, align 8
  %70 = load volatile i8, ptr getelementptr (i8, ptr @__bt__constants, i64 185), align 1
  %71 = zext i8 %70 to i64
  %72 = and i64 %71, 63
  %73 = shl i64 %69, %72
  %74 = load volatile i8, ptr getelementptr (i8, ptr @__bt__constants, i64 186), align 1
  %75 = zext i8 %74 to i64
  %76 = and i64 %75, 63
  %77 = ashr i64 %73, %76
  %site = getelementptr i8, ptr %stack, i64 24
  store i64 0, ptr %site, align 8
  %site52 = getelementptr i8, ptr %stack, i64 24
  %map_lookup_elem53 = call ptr inttoptr (i64 1 to ptr)(ptr @sites, ptr %site52)
  %78 = icmp ne ptr %map_lookup_elem53, null
  br i1 %78, label %then29, label %else30

then29:                                           ; preds = %done28
  %place = getelementptr i8, ptr %stack, i64 8
  %79 = getelementptr i8, ptr %map_lookup_elem53, i64 264
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %place, ptr align 8 %79, i64 16, i1 false)
  br label %done31

else30:                                           ; preds = %done28
  %place54 = getelementptr i8, ptr %stack, i64 8
  call void @llvm.memset.p0.i64(ptr align 8 %place54, i8 0, i64 16, i1 false)
  br label %done31

done31:                                           ; preds = %else30, %then29
  %80 = ptrtoint ptr %ctx to i64
  %81 = call i64 asm sideeffect "", "=r,0"(i64 %80)
  %82 = sub i64 0, %81
  %83 = call i64 asm sideeffect "", "=r,0"(i64 %82)
  %84 = sub i64 0, %83
  %place55 = getelementptr i8, ptr %stack, i64 16
  %85 = load i8, ptr %place55, align 1
  %86 = zext i8 %85 to i64
  %place56 = getelementptr i8, ptr %stack, i64 12
  %87 = load i32, ptr %place56, align 4
  %88 = zext i32 %87 to i64
  %place57 = getelementptr i8, ptr %stack, i64 8
  %89 = load i32, ptr %place57, align 4
  %90 = zext i32 %89 to i64
  %91 = add i64 %84, %90
  %92 = icmp ne i64 %86, 0
  %93 = zext i1 %92 to i64
  %94 = and i64 1, %93
  %field58 = getelementptr i8, ptr %stack, i64 24
  store i64 0, ptr %field58, align 8
  %95 = call i64 asm sideeffect "", "=r,0"(i64 %88)
  %96 = icmp ult i64 8, %95
  br i1 %96, label %then32, label %else33

then32:                                           ; preds = %done31
  store i64 8, ptr %bounded59, align 8
  br label %done34

else33:                                           ; preds = %done31
  %97 = call i64 asm sideeffect "", "=r,0"(i64 %95)
  store i64 %97, ptr %bounded59, align 8
  br label %done34

done34:                                           ; preds = %else33, %then32
  %98 = load i64, ptr %bounded59, align 8
  %99 = call i64 asm sideeffect "", "=r,0"(i64 %98)
  %field60 = getelementptr i8, ptr %stack, i64 24
  %100 = ptrtoint ptr %field60 to i64
  %101 = call i64 @read_kernel(i64 %100, i64 %99, i64 %91, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 8) to i64))
  %field61 = getelementptr i8, ptr %stack, i64 24
  %102 = load i64, ptr %field61, align 8
  %place62 = getelementptr i8, ptr %stack, i64 17
  %103 = load i8, ptr %place62, align 1
  %104 = zext i8 %103 to i64
  %105 = and i64 %104, 63
  %106 = shl i64 %102, %105
  %place63 = getelementptr i8, ptr %stack, i64 18
  %107 = load i8, ptr %place63, align 1
  %108 = zext i8 %107 to i64
  %109 = and i64 %108, 63
  %110 = lshr i64 %106, %109
  %111 = and i64 1, %94
  %112 = icmp ne i64 %111, 0
  br i1 %112, label %then35, label %else36

then35:                                           ; preds = %done34
  store i64 %110, ptr %choice64, align 8
  br label %done37

else36:                                           ; preds = %done34
  %113 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 192), align 8
  store i64 %113, ptr %choice64, align 8
  br label %done37

done37:                                           ; preds = %else36, %then35
  %114 = load i64, ptr %choice64, align 8
  %115 = add i64 %77, %114
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %cpu65 = getelementptr i8, ptr %stack, i64 32
  store i64 %cpu, ptr %cpu65, align 8
  %cpu66 = getelementptr i8, ptr %stack, i64 32
  %map_lookup_elem67 = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu66)
  %116 = icmp ne ptr %map_lookup_elem67, null
  br i1 %116, label %then38, label %done39

then38:                                           ; preds = %done37
  %117 = atomicrmw add ptr %map_lookup_elem67, i64 %115 seq_cst, align 8
  %118 = getelementptr i8, ptr %map_lookup_elem67, i64 8
  store volatile i64 1, ptr %118, align 8
  br label %done39

done39:                                           ; preds = %then38, %done37
  br label %exit

exit:                                             ; preds = %done39, %then22, %then13, %then4, %then
  ret i64 1
}

; Function Attrs: nounwind
define dso_local i64 @rawtracepoint_vmlinux_sched_process_fork_2(ptr %ctx) #0 section "raw_tp" {
entry:
  %followed = alloca i64, align 8
  %choice14 = alloca i64, align 8
  %choice = alloca i64, align 8
  %stack = alloca [8 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %0 = getelementptr i8, ptr %ctx, i64 8
  %1 = load volatile i64, ptr %0, align 8
  %2 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 8), align 8
  %3 = icmp ne i64 %2, 0
  br i1 %3, label %then, label %else

then:                                             ; preds = %body
  %4 = call i64 @namespace_pid(i64 %1)
  store i64 %4, ptr %choice, align 8
  br label %done

else:                                             ; preds = %body
  %5 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 200), align 4
  %6 = zext i32 %5 to i64
  %7 = add i64 %1, %6
  %peek = getelementptr i8, ptr %stack, i64 0
  %probe_read_kernel = call i64 inttoptr (i64 113 to ptr)(ptr %peek, i64 4, i64 %7)
  %peek13 = getelementptr i8, ptr %stack, i64 0
  %8 = load i32, ptr %peek13, align 4
  %9 = zext i32 %8 to i64
  store i64 %9, ptr %choice, align 8
  br label %done

done:                                             ; preds = %else, %then
  %10 = load i64, ptr %choice, align 8
  %11 = icmp eq i64 %10, 0
  br i1 %11, label %then1, label %done2

then1:                                            ; preds = %done
  br label %exit

done2:                                            ; preds = %done
  %12 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 8), align 8
  %13 = icmp ne i64 %12, 0
  br i1 %13, label %then3, label %else4

then3:                                            ; preds = %done2
  %get_current_task = call i64 inttoptr (i64 35 to ptr)() #3
  %14 = call i64 @namespace_pid(i64 %get_current_task)
  store i64 %14, ptr %choice14, align 8
  br label %done5

else4:                                            ; preds = %done2
  %get_current_pid_tgid = call i64 inttoptr (i64 14 to ptr)() #3
  %15 = lshr i64 %get_current_pid_tgid, 32
  store i64 %15, ptr %choice14, align 8
  br label %done5

done5:                                            ; preds = %else4, %then3
  %16 = load i64, ptr %choice14, align 8
  store i64 0, ptr %followed, align 8
  %zero = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %zero, align 8
  %zero15 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @followed, ptr %zero15)
  %17 = icmp ne ptr %map_lookup_elem, null
  br i1 %17, label %then6, label %done7

then6:                                            ; preds = %done5
  %18 = lshr i64 %16, 3
  %19 = call i64 asm sideeffect "", "=r,0"(i64 %18)
  %20 = and i64 %19, 524280
  %21 = getelementptr i8, ptr %map_lookup_elem, i64 %20
  %22 = and i64 %16, 63
  %23 = shl i64 1, %22
  %24 = load volatile i64, ptr %21, align 8
  %25 = and i64 %24, %23
  store i64 %25, ptr %followed, align 8
  br label %done7

done7:                                            ; preds = %then6, %done5
  %26 = load i64, ptr %followed, align 8
  %zero16 = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %zero16, align 8
  %zero17 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem18 = call ptr inttoptr (i64 1 to ptr)(ptr @followed, ptr %zero17)
  %27 = icmp ne ptr %map_lookup_elem18, null
  br i1 %27, label %then8, label %done12

then8:                                            ; preds = %done7
  %28 = lshr i64 %10, 3
  %29 = call i64 asm sideeffect "", "=r,0"(i64 %28)
  %30 = and i64 %29, 524280
  %31 = getelementptr i8, ptr %map_lookup_elem18, i64 %30
  %32 = and i64 %10, 63
  %33 = shl i64 1, %32
  %34 = icmp ne i64 %26, 0
  br i1 %34, label %then9, label %else10

then9:                                            ; preds = %then8
  %35 = atomicrmw or ptr %31, i64 %33 seq_cst, align 8
  br label %done11

else10:                                           ; preds = %then8
  %36 = xor i64 %33, -1
  %37 = atomicrmw and ptr %31, i64 %36 seq_cst, align 8
  br label %done11

done11:                                           ; preds = %else10, %then9
  br label %done12

done12:                                           ; preds = %done11, %done7
  br label %exit

exit:                                             ; preds = %done12, %then1
  ret i64 0
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias nocapture writeonly, ptr noalias nocapture readonly, i64, i1 immarg) #1

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.memset.p0.i64(ptr nocapture writeonly, i8, i64, i1 immarg) #2

attributes #0 = { nounwind }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #3 = { nounwind willreturn memory(none) }
