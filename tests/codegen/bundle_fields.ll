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
@__bt__constants = dso_local externally_initialized constant [224 x i8] zeroinitializer, section ".rodata", align 8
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
define internal i64 @is_under_cgroup(i64 %0) #0 {
entry:
  %turn = alloca i64, align 8
  br label %body

body:                                             ; preds = %entry
  store i64 0, ptr %turn, align 8
  br label %repeat

repeat:                                           ; preds = %done2, %body
  %1 = load i64, ptr %turn, align 8
  %2 = call i64 asm sideeffect "", "=r,0"(i64 %1)
  %get_current_ancestor_cgroup_id = call i64 inttoptr (i64 123 to ptr)(i64 %2)
  %3 = icmp eq i64 %get_current_ancestor_cgroup_id, 0
  br i1 %3, label %then, label %done

then:                                             ; preds = %repeat
  br label %exit

done:                                             ; preds = %repeat
  %4 = icmp eq i64 %get_current_ancestor_cgroup_id, %0
  br i1 %4, label %then1, label %done2

then1:                                            ; preds = %done
  br label %exit

done2:                                            ; preds = %done
  %5 = add i64 %2, 1
  store i64 %5, ptr %turn, align 8
  %6 = icmp ult i64 %5, 24
  br i1 %6, label %repeat, label %done3

done3:                                            ; preds = %done2
  br label %exit

exit:                                             ; preds = %done3, %then1, %then
  %result = phi i64 [ 0, %then ], [ 1, %then1 ], [ 0, %done3 ]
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
  %choice68 = alloca i64, align 8
  %bounded63 = alloca i64, align 8
  %bounded = alloca i64, align 8
  %choice51 = alloca i64, align 8
  %choice49 = alloca i64, align 8
  %followed = alloca i64, align 8
  %choice45 = alloca i64, align 8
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
  br i1 %11, label %then7, label %done10

then7:                                            ; preds = %done6
  %12 = call i64 @is_under_cgroup(i64 %10)
  %13 = icmp eq i64 %12, 0
  br i1 %13, label %then8, label %done9

then8:                                            ; preds = %then7
  br label %exit

done9:                                            ; preds = %then7
  br label %done10

done10:                                           ; preds = %done9, %done6
  %14 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 136), align 8
  %15 = icmp ne i64 %14, 0
  br i1 %15, label %then11, label %done29

then11:                                           ; preds = %done10
  %16 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 8), align 8
  %17 = icmp ne i64 %16, 0
  br i1 %17, label %then12, label %else13

then12:                                           ; preds = %then11
  %get_current_task44 = call i64 inttoptr (i64 35 to ptr)() #3
  %18 = call i64 @namespace_pid(i64 %get_current_task44)
  store i64 %18, ptr %choice45, align 8
  br label %done14

else13:                                           ; preds = %then11
  %get_current_pid_tgid46 = call i64 inttoptr (i64 14 to ptr)() #3
  %19 = lshr i64 %get_current_pid_tgid46, 32
  store i64 %19, ptr %choice45, align 8
  br label %done14

done14:                                           ; preds = %else13, %then12
  %20 = load i64, ptr %choice45, align 8
  store i64 0, ptr %followed, align 8
  %zero = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %zero, align 8
  %zero47 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @followed, ptr %zero47)
  %21 = icmp ne ptr %map_lookup_elem, null
  br i1 %21, label %then15, label %done16

then15:                                           ; preds = %done14
  %22 = lshr i64 %20, 3
  %23 = call i64 asm sideeffect "", "=r,0"(i64 %22)
  %24 = and i64 %23, 524280
  %25 = getelementptr i8, ptr %map_lookup_elem, i64 %24
  %26 = and i64 %20, 63
  %27 = shl i64 1, %26
  %28 = load volatile i64, ptr %25, align 8
  %29 = and i64 %28, %27
  store i64 %29, ptr %followed, align 8
  br label %done16

done16:                                           ; preds = %then15, %done14
  %30 = load i64, ptr %followed, align 8
  %31 = icmp eq i64 %30, 0
  br i1 %31, label %then17, label %done18

then17:                                           ; preds = %done16
  br label %exit

done18:                                           ; preds = %done16
  %32 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 144), align 8
  %33 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 8), align 8
  %34 = icmp ne i64 %33, 0
  br i1 %34, label %then19, label %else20

then19:                                           ; preds = %done18
  %get_current_task48 = call i64 inttoptr (i64 35 to ptr)() #3
  %35 = call i64 @namespace_pid(i64 %get_current_task48)
  store i64 %35, ptr %choice49, align 8
  br label %done21

else20:                                           ; preds = %done18
  %get_current_pid_tgid50 = call i64 inttoptr (i64 14 to ptr)() #3
  %36 = lshr i64 %get_current_pid_tgid50, 32
  store i64 %36, ptr %choice49, align 8
  br label %done21

done21:                                           ; preds = %else20, %then19
  %37 = load i64, ptr %choice49, align 8
  %38 = icmp eq i64 %37, %32
  br i1 %38, label %then22, label %else23

then22:                                           ; preds = %done21
  %get_current_task_btf = call i64 inttoptr (i64 158 to ptr)() #3
  %39 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 152), align 4
  %40 = zext i32 %39 to i64
  %41 = add i64 %get_current_task_btf, %40
  %42 = inttoptr i64 %41 to ptr
  %43 = load volatile i64, ptr %42, align 8
  %44 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 168), align 4
  %45 = zext i32 %44 to i64
  %46 = add i64 %get_current_task_btf, %45
  %47 = inttoptr i64 %46 to ptr
  %48 = load volatile i64, ptr %47, align 8
  %49 = icmp eq i64 %43, %48
  %50 = zext i1 %49 to i64
  store i64 %50, ptr %choice51, align 8
  br label %done24

else23:                                           ; preds = %done21
  store i64 0, ptr %choice51, align 8
  br label %done24

done24:                                           ; preds = %else23, %then22
  %51 = load i64, ptr %choice51, align 8
  %52 = icmp ne i64 %51, 0
  br i1 %52, label %then25, label %done28

then25:                                           ; preds = %done24
  %get_current_task_btf52 = call i64 inttoptr (i64 158 to ptr)() #3
  %task_pt_regs = call i64 inttoptr (i64 175 to ptr)(i64 %get_current_task_btf52)
  %53 = inttoptr i64 %task_pt_regs to ptr
  %54 = getelementptr i8, ptr %53, i64 120
  %55 = load volatile i32, ptr %54, align 4
  %56 = zext i32 %55 to i64
  %57 = icmp eq i64 %56, 59
  %58 = zext i1 %57 to i64
  %59 = icmp eq i64 %58, 0
  br i1 %59, label %then26, label %done27

then26:                                           ; preds = %then25
  br label %exit

done27:                                           ; preds = %then25
  br label %done28

done28:                                           ; preds = %done27, %done24
  br label %done29

done29:                                           ; preds = %done28, %done10
  %get_current_task53 = call i64 inttoptr (i64 35 to ptr)() #3
  %60 = load volatile i8, ptr getelementptr (i8, ptr @__bt__constants, i64 192), align 1
  %61 = zext i8 %60 to i64
  %62 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 188), align 4
  %63 = zext i32 %62 to i64
  %64 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 184), align 4
  %65 = zext i32 %64 to i64
  %66 = add i64 %get_current_task53, %65
  %field = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %field, align 8
  %67 = call i64 asm sideeffect "", "=r,0"(i64 %63)
  %68 = icmp ult i64 8, %67
  br i1 %68, label %then30, label %else31

then30:                                           ; preds = %done29
  store i64 8, ptr %bounded, align 8
  br label %done32

else31:                                           ; preds = %done29
  %69 = call i64 asm sideeffect "", "=r,0"(i64 %67)
  store i64 %69, ptr %bounded, align 8
  br label %done32

done32:                                           ; preds = %else31, %then30
  %70 = load i64, ptr %bounded, align 8
  %71 = call i64 asm sideeffect "", "=r,0"(i64 %70)
  %field54 = getelementptr i8, ptr %stack, i64 0
  %72 = ptrtoint ptr %field54 to i64
  %73 = call i64 @read_kernel(i64 %72, i64 %71, i64 %66, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %field55 = getelementptr i8, ptr %stack, i64 0
  %74 = load i64, ptr %field55, align 8
  %75 = load volatile i8, ptr getelementptr (i8, ptr @__bt__constants, i64 193), align 1
  %76 = zext i8 %75 to i64
  %77 = and i64 %76, 63
  %78 = shl i64 %74, %77
  %79 = load volatile i8, ptr getelementptr (i8, ptr @__bt__constants, i64 194), align 1
  %80 = zext i8 %79 to i64
  %81 = and i64 %80, 63
  %82 = ashr i64 %78, %81
  %site = getelementptr i8, ptr %stack, i64 24
  store i64 0, ptr %site, align 8
  %site56 = getelementptr i8, ptr %stack, i64 24
  %map_lookup_elem57 = call ptr inttoptr (i64 1 to ptr)(ptr @sites, ptr %site56)
  %83 = icmp ne ptr %map_lookup_elem57, null
  br i1 %83, label %then33, label %else34

then33:                                           ; preds = %done32
  %place = getelementptr i8, ptr %stack, i64 8
  %84 = getelementptr i8, ptr %map_lookup_elem57, i64 264
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %place, ptr align 8 %84, i64 16, i1 false)
  br label %done35

else34:                                           ; preds = %done32
  %place58 = getelementptr i8, ptr %stack, i64 8
  call void @llvm.memset.p0.i64(ptr align 8 %place58, i8 0, i64 16, i1 false)
  br label %done35

done35:                                           ; preds = %else34, %then33
  %85 = ptrtoint ptr %ctx to i64
  %86 = call i64 asm sideeffect "", "=r,0"(i64 %85)
  %87 = sub i64 0, %86
  %88 = call i64 asm sideeffect "", "=r,0"(i64 %87)
  %89 = sub i64 0, %88
  %place59 = getelementptr i8, ptr %stack, i64 16
  %90 = load i8, ptr %place59, align 1
  %91 = zext i8 %90 to i64
  %place60 = getelementptr i8, ptr %stack, i64 12
  %92 = load i32, ptr %place60, align 4
  %93 = zext i32 %92 to i64
  %place61 = getelementptr i8, ptr %stack, i64 8
  %94 = load i32, ptr %place61, align 4
  %95 = zext i32 %94 to i64
  %96 = add i64 %89, %95
  %97 = icmp ne i64 %91, 0
  %98 = zext i1 %97 to i64
  %99 = and i64 1, %98
  %field62 = getelementptr i8, ptr %stack, i64 24
  store i64 0, ptr %field62, align 8
  %100 = call i64 asm sideeffect "", "=r,0"(i64 %93)
  %101 = icmp ult i64 8, %100
  br i1 %101, label %then36, label %else37

then36:                                           ; preds = %done35
  store i64 8, ptr %bounded63, align 8
  br label %done38

else37:                                           ; preds = %done35
  %102 = call i64 asm sideeffect "", "=r,0"(i64 %100)
  store i64 %102, ptr %bounded63, align 8
  br label %done38

done38:                                           ; preds = %else37, %then36
  %103 = load i64, ptr %bounded63, align 8
  %104 = call i64 asm sideeffect "", "=r,0"(i64 %103)
  %field64 = getelementptr i8, ptr %stack, i64 24
  %105 = ptrtoint ptr %field64 to i64
  %106 = call i64 @read_kernel(i64 %105, i64 %104, i64 %96, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 8) to i64))
  %field65 = getelementptr i8, ptr %stack, i64 24
  %107 = load i64, ptr %field65, align 8
  %place66 = getelementptr i8, ptr %stack, i64 17
  %108 = load i8, ptr %place66, align 1
  %109 = zext i8 %108 to i64
  %110 = and i64 %109, 63
  %111 = shl i64 %107, %110
  %place67 = getelementptr i8, ptr %stack, i64 18
  %112 = load i8, ptr %place67, align 1
  %113 = zext i8 %112 to i64
  %114 = and i64 %113, 63
  %115 = lshr i64 %111, %114
  %116 = and i64 1, %99
  %117 = icmp ne i64 %116, 0
  br i1 %117, label %then39, label %else40

then39:                                           ; preds = %done38
  store i64 %115, ptr %choice68, align 8
  br label %done41

else40:                                           ; preds = %done38
  %118 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 200), align 8
  store i64 %118, ptr %choice68, align 8
  br label %done41

done41:                                           ; preds = %else40, %then39
  %119 = load i64, ptr %choice68, align 8
  %120 = add i64 %82, %119
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %cpu69 = getelementptr i8, ptr %stack, i64 32
  store i64 %cpu, ptr %cpu69, align 8
  %cpu70 = getelementptr i8, ptr %stack, i64 32
  %map_lookup_elem71 = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu70)
  %121 = icmp ne ptr %map_lookup_elem71, null
  br i1 %121, label %then42, label %done43

then42:                                           ; preds = %done41
  %122 = atomicrmw add ptr %map_lookup_elem71, i64 %120 seq_cst, align 8
  %123 = getelementptr i8, ptr %map_lookup_elem71, i64 8
  store volatile i64 1, ptr %123, align 8
  br label %done43

done43:                                           ; preds = %then42, %done41
  br label %exit

exit:                                             ; preds = %done43, %then26, %then17, %then8, %then4, %then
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
  %5 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 208), align 4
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
