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
@__bt__constants = dso_local externally_initialized constant [176 x i8] zeroinitializer, section ".rodata", align 8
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
  %choice49 = alloca i64, align 8
  %bounded44 = alloca i64, align 8
  %bounded = alloca i64, align 8
  %followed = alloca i64, align 8
  %choice31 = alloca i64, align 8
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
  br i1 %11, label %then7, label %done15

then7:                                            ; preds = %done6
  %12 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 8), align 8
  %13 = icmp ne i64 %12, 0
  br i1 %13, label %then8, label %else9

then8:                                            ; preds = %then7
  %get_current_task30 = call i64 inttoptr (i64 35 to ptr)() #3
  %14 = call i64 @namespace_pid(i64 %get_current_task30)
  store i64 %14, ptr %choice31, align 8
  br label %done10

else9:                                            ; preds = %then7
  %get_current_pid_tgid32 = call i64 inttoptr (i64 14 to ptr)() #3
  %15 = lshr i64 %get_current_pid_tgid32, 32
  store i64 %15, ptr %choice31, align 8
  br label %done10

done10:                                           ; preds = %else9, %then8
  %16 = load i64, ptr %choice31, align 8
  store i64 0, ptr %followed, align 8
  %zero = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %zero, align 8
  %zero33 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @followed, ptr %zero33)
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
  br label %done15

done15:                                           ; preds = %done14, %done6
  %get_current_task34 = call i64 inttoptr (i64 35 to ptr)() #3
  %28 = load volatile i8, ptr getelementptr (i8, ptr @__bt__constants, i64 144), align 1
  %29 = zext i8 %28 to i64
  %30 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 140), align 4
  %31 = zext i32 %30 to i64
  %32 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 136), align 4
  %33 = zext i32 %32 to i64
  %34 = add i64 %get_current_task34, %33
  %field = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %field, align 8
  %35 = call i64 asm sideeffect "", "=r,0"(i64 %31)
  %36 = icmp ult i64 8, %35
  br i1 %36, label %then16, label %else17

then16:                                           ; preds = %done15
  store i64 8, ptr %bounded, align 8
  br label %done18

else17:                                           ; preds = %done15
  %37 = call i64 asm sideeffect "", "=r,0"(i64 %35)
  store i64 %37, ptr %bounded, align 8
  br label %done18

done18:                                           ; preds = %else17, %then16
  %38 = load i64, ptr %bounded, align 8
  %39 = call i64 asm sideeffect "", "=r,0"(i64 %38)
  %field35 = getelementptr i8, ptr %stack, i64 0
  %40 = ptrtoint ptr %field35 to i64
  %41 = call i64 @read_kernel(i64 %40, i64 %39, i64 %34, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %field36 = getelementptr i8, ptr %stack, i64 0
  %42 = load i64, ptr %field36, align 8
  %43 = load volatile i8, ptr getelementptr (i8, ptr @__bt__constants, i64 145), align 1
  %44 = zext i8 %43 to i64
  %45 = and i64 %44, 63
  %46 = shl i64 %42, %45
  %47 = load volatile i8, ptr getelementptr (i8, ptr @__bt__constants, i64 146), align 1
  %48 = zext i8 %47 to i64
  %49 = and i64 %48, 63
  %50 = ashr i64 %46, %49
  %site = getelementptr i8, ptr %stack, i64 24
  store i64 0, ptr %site, align 8
  %site37 = getelementptr i8, ptr %stack, i64 24
  %map_lookup_elem38 = call ptr inttoptr (i64 1 to ptr)(ptr @sites, ptr %site37)
  %51 = icmp ne ptr %map_lookup_elem38, null
  br i1 %51, label %then19, label %else20

then19:                                           ; preds = %done18
  %place = getelementptr i8, ptr %stack, i64 8
  %52 = getelementptr i8, ptr %map_lookup_elem38, i64 264
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %place, ptr align 8 %52, i64 16, i1 false)
  br label %done21

else20:                                           ; preds = %done18
  %place39 = getelementptr i8, ptr %stack, i64 8
  call void @llvm.memset.p0.i64(ptr align 8 %place39, i8 0, i64 16, i1 false)
  br label %done21

done21:                                           ; preds = %else20, %then19
  %53 = ptrtoint ptr %ctx to i64
  %54 = call i64 asm sideeffect "", "=r,0"(i64 %53)
  %55 = sub i64 0, %54
  %56 = call i64 asm sideeffect "", "=r,0"(i64 %55)
  %57 = sub i64 0, %56
  %place40 = getelementptr i8, ptr %stack, i64 16
  %58 = load i8, ptr %place40, align 1
  %59 = zext i8 %58 to i64
  %place41 = getelementptr i8, ptr %stack, i64 12
  %60 = load i32, ptr %place41, align 4
  %61 = zext i32 %60 to i64
  %place42 = getelementptr i8, ptr %stack, i64 8
  %62 = load i32, ptr %place42, align 4
  %63 = zext i32 %62 to i64
  %64 = add i64 %57, %63
  %65 = icmp ne i64 %59, 0
  %66 = zext i1 %65 to i64
  %67 = and i64 1, %66
  %field43 = getelementptr i8, ptr %stack, i64 24
  store i64 0, ptr %field43, align 8
  %68 = call i64 asm sideeffect "", "=r,0"(i64 %61)
  %69 = icmp ult i64 8, %68
  br i1 %69, label %then22, label %else23

then22:                                           ; preds = %done21
  store i64 8, ptr %bounded44, align 8
  br label %done24

else23:                                           ; preds = %done21
  %70 = call i64 asm sideeffect "", "=r,0"(i64 %68)
  store i64 %70, ptr %bounded44, align 8
  br label %done24

done24:                                           ; preds = %else23, %then22
  %71 = load i64, ptr %bounded44, align 8
  %72 = call i64 asm sideeffect "", "=r,0"(i64 %71)
  %field45 = getelementptr i8, ptr %stack, i64 24
  %73 = ptrtoint ptr %field45 to i64
  %74 = call i64 @read_kernel(i64 %73, i64 %72, i64 %64, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 8) to i64))
  %field46 = getelementptr i8, ptr %stack, i64 24
  %75 = load i64, ptr %field46, align 8
  %place47 = getelementptr i8, ptr %stack, i64 17
  %76 = load i8, ptr %place47, align 1
  %77 = zext i8 %76 to i64
  %78 = and i64 %77, 63
  %79 = shl i64 %75, %78
  %place48 = getelementptr i8, ptr %stack, i64 18
  %80 = load i8, ptr %place48, align 1
  %81 = zext i8 %80 to i64
  %82 = and i64 %81, 63
  %83 = lshr i64 %79, %82
  %84 = and i64 1, %67
  %85 = icmp ne i64 %84, 0
  br i1 %85, label %then25, label %else26

then25:                                           ; preds = %done24
  store i64 %83, ptr %choice49, align 8
  br label %done27

else26:                                           ; preds = %done24
  %86 = load volatile i64, ptr getelementptr (i8, ptr @__bt__constants, i64 152), align 8
  store i64 %86, ptr %choice49, align 8
  br label %done27

done27:                                           ; preds = %else26, %then25
  %87 = load i64, ptr %choice49, align 8
  %88 = add i64 %50, %87
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %cpu50 = getelementptr i8, ptr %stack, i64 32
  store i64 %cpu, ptr %cpu50, align 8
  %cpu51 = getelementptr i8, ptr %stack, i64 32
  %map_lookup_elem52 = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu51)
  %89 = icmp ne ptr %map_lookup_elem52, null
  br i1 %89, label %then28, label %done29

then28:                                           ; preds = %done27
  %90 = atomicrmw add ptr %map_lookup_elem52, i64 %88 seq_cst, align 8
  %91 = getelementptr i8, ptr %map_lookup_elem52, i64 8
  store volatile i64 1, ptr %91, align 8
  br label %done29

done29:                                           ; preds = %then28, %done27
  br label %exit

exit:                                             ; preds = %done29, %then13, %then4, %then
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
  %5 = load volatile i32, ptr getelementptr (i8, ptr @__bt__constants, i64 160), align 4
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
