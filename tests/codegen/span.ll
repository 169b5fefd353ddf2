; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=16, value=16, entries=131072, flags=0x1)" = type { [5 x ptr] }
%"task_storage(key=4, value=48, entries=0, flags=0x1)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_ = dso_local global %"hash(key=16, value=16, entries=131072, flags=0x1)" zeroinitializer, section ".maps", align 8
@spans_1 = dso_local global %"task_storage(key=4, value=48, entries=0, flags=0x1)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__constants = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__extra_cpus = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__zeros = dso_local constant [16 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [40 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define internal i64 @row_of_AT_(i64 %0, i64 %1) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %2 = icmp ne ptr %map_lookup_elem, null
  br i1 %2, label %then, label %done

then:                                             ; preds = %body
  %3 = ptrtoint ptr %map_lookup_elem to i64
  br label %exit

done:                                             ; preds = %body
  %4 = load volatile i64, ptr @__bt__extra_cpus, align 8
  %5 = add i64 %4, 16
  %6 = mul i64 %5, 1024
  %7 = load volatile i64, ptr getelementptr (i8, ptr @__bt__state, i64 80), align 8
  %8 = icmp ult i64 %7, %6
  br i1 %8, label %then1, label %else

then1:                                            ; preds = %done
  %9 = atomicrmw add ptr getelementptr (i8, ptr @__bt__state, i64 80), i64 1 seq_cst, align 8
  br label %done4

else:                                             ; preds = %done
  %10 = inttoptr i64 %0 to ptr
  %11 = getelementptr i8, ptr %10, i64 6
  store volatile i16 0, ptr %11, align 2
  %map_lookup_elem7 = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %12 = icmp ne ptr %map_lookup_elem7, null
  br i1 %12, label %then2, label %done3

then2:                                            ; preds = %else
  %13 = ptrtoint ptr %map_lookup_elem7 to i64
  br label %exit

done3:                                            ; preds = %else
  br label %done4

done4:                                            ; preds = %done3, %then1
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_, i64 %0, ptr @__bt__zeros, i64 1)
  %map_lookup_elem8 = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %14 = ptrtoint ptr %map_lookup_elem8 to i64
  %15 = icmp eq i64 %14, 0
  br i1 %15, label %then5, label %done6

then5:                                            ; preds = %done4
  %16 = trunc i64 %map_update_elem to i32
  %17 = sext i32 %16 to i64
  %18 = icmp eq i64 %17, -7
  %19 = select i1 %18, i64 0, i64 8
  %20 = add i64 %1, %19
  %21 = inttoptr i64 %20 to ptr
  %22 = atomicrmw add ptr %21, i64 1 seq_cst, align 8
  br label %done6

done6:                                            ; preds = %then5, %done4
  %23 = ptrtoint ptr %map_lookup_elem8 to i64
  br label %exit

exit:                                             ; preds = %done6, %then2, %then
  %result = phi i64 [ %3, %then ], [ %13, %then2 ], [ %23, %done6 ]
  ret i64 %result
}

; Function Attrs: nounwind
define dso_local i64 @span_syscall_read_1(ptr %ctx) #0 section "tracepoint" {
entry:
  %bounded = alloca i64, align 8
  %stack = alloca [24 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %get_current_pid_tgid = call i64 inttoptr (i64 14 to ptr)() #2
  %2 = lshr i64 %get_current_pid_tgid, 32
  %3 = load volatile i64, ptr @__bt__constants, align 8
  %4 = icmp eq i64 %2, %3
  %5 = zext i1 %4 to i64
  %6 = icmp eq i64 %5, 0
  br i1 %6, label %then1, label %done2

then1:                                            ; preds = %done
  br label %exit

done2:                                            ; preds = %done
  %7 = getelementptr i8, ptr %ctx, i64 16
  %8 = load volatile i64, ptr %7, align 8
  %saved = getelementptr i8, ptr %stack, i64 16
  store i64 %8, ptr %saved, align 8
  %get_current_task_btf = call i64 inttoptr (i64 158 to ptr)() #2
  %task_storage_get = call ptr inttoptr (i64 156 to ptr)(ptr @spans_1, i64 %get_current_task_btf, i64 0, i64 1)
  %9 = ptrtoint ptr %task_storage_get to i64
  %10 = icmp eq i64 %9, 0
  br i1 %10, label %then3, label %done4

then3:                                            ; preds = %done2
  %11 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16), i64 1 seq_cst, align 8
  br label %exit

done4:                                            ; preds = %done2
  %12 = getelementptr i8, ptr %task_storage_get, i64 8
  %13 = load volatile i64, ptr %12, align 8
  %14 = load volatile i64, ptr getelementptr (i8, ptr @__bt__state, i64 32), align 8
  %15 = icmp ne i64 %13, %14
  br i1 %15, label %then5, label %done6

then5:                                            ; preds = %done4
  store volatile i64 0, ptr %task_storage_get, align 8
  %16 = load volatile i64, ptr getelementptr (i8, ptr @__bt__state, i64 32), align 8
  %17 = getelementptr i8, ptr %task_storage_get, i64 8
  store volatile i64 %16, ptr %17, align 8
  br label %done6

done6:                                            ; preds = %then5, %done4
  %18 = load volatile i64, ptr %task_storage_get, align 8
  %19 = icmp ult i64 0, %18
  br i1 %19, label %then7, label %done8

then7:                                            ; preds = %done6
  %20 = load volatile i64, ptr %task_storage_get, align 8
  %21 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16), i64 %20 seq_cst, align 8
  store volatile i64 0, ptr %task_storage_get, align 8
  br label %done8

done8:                                            ; preds = %then7, %done6
  %22 = load volatile i64, ptr %task_storage_get, align 8
  %23 = add i64 %22, 1
  store volatile i64 %23, ptr %task_storage_get, align 8
  %saved11 = getelementptr i8, ptr %stack, i64 8
  store i64 0, ptr %saved11, align 8
  %ktime_get_ns = call i64 inttoptr (i64 5 to ptr)()
  %saved12 = getelementptr i8, ptr %stack, i64 0
  store i64 %ktime_get_ns, ptr %saved12, align 8
  %24 = call i64 asm sideeffect "", "=r,0"(i64 %22)
  %25 = icmp ult i64 0, %24
  br i1 %25, label %then9, label %else

then9:                                            ; preds = %done8
  store i64 0, ptr %bounded, align 8
  br label %done10

else:                                             ; preds = %done8
  %26 = call i64 asm sideeffect "", "=r,0"(i64 %24)
  store i64 %26, ptr %bounded, align 8
  br label %done10

done10:                                           ; preds = %else, %then9
  %27 = load i64, ptr %bounded, align 8
  %28 = call i64 asm sideeffect "", "=r,0"(i64 %27)
  %29 = mul i64 %28, 24
  %30 = getelementptr i8, ptr %task_storage_get, i64 24
  %31 = getelementptr i8, ptr %30, i64 %29
  %saved13 = getelementptr i8, ptr %stack, i64 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %31, ptr align 8 %saved13, i64 24, i1 false)
  br label %exit

exit:                                             ; preds = %done10, %then3, %then1, %then
  ret i64 1
}

; Function Attrs: nounwind
define dso_local i64 @span_syscall_read_2(ptr %ctx) #0 section "tracepoint" {
entry:
  %bounded27 = alloca i64, align 8
  %bounded = alloca i64, align 8
  %turn = alloca i64, align 8
  %end_time = alloca i64, align 8
  %stack = alloca [40 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %get_current_pid_tgid = call i64 inttoptr (i64 14 to ptr)() #2
  %2 = lshr i64 %get_current_pid_tgid, 32
  %3 = load volatile i64, ptr @__bt__constants, align 8
  %4 = icmp eq i64 %2, %3
  %5 = zext i1 %4 to i64
  %6 = icmp eq i64 %5, 0
  br i1 %6, label %then1, label %done2

then1:                                            ; preds = %done
  br label %exit

done2:                                            ; preds = %done
  %ktime_get_ns = call i64 inttoptr (i64 5 to ptr)()
  store i64 %ktime_get_ns, ptr %end_time, align 8
  %get_current_task_btf = call i64 inttoptr (i64 158 to ptr)() #2
  %task_storage_get = call ptr inttoptr (i64 156 to ptr)(ptr @spans_1, i64 %get_current_task_btf, i64 0, i64 0)
  %7 = ptrtoint ptr %task_storage_get to i64
  %8 = icmp eq i64 %7, 0
  br i1 %8, label %then3, label %done4

then3:                                            ; preds = %done2
  %9 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16), i64 1 seq_cst, align 8
  br label %exit

done4:                                            ; preds = %done2
  %10 = getelementptr i8, ptr %task_storage_get, i64 8
  %11 = load volatile i64, ptr %10, align 8
  %12 = load volatile i64, ptr getelementptr (i8, ptr @__bt__state, i64 32), align 8
  %13 = icmp ne i64 %11, %12
  br i1 %13, label %then5, label %done6

then5:                                            ; preds = %done4
  %14 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16), i64 1 seq_cst, align 8
  br label %exit

done6:                                            ; preds = %done4
  %15 = load volatile i64, ptr %task_storage_get, align 8
  %16 = getelementptr i8, ptr %task_storage_get, i64 16
  store volatile i64 0, ptr %16, align 8
  store i64 0, ptr %turn, align 8
  br label %repeat

repeat:                                           ; preds = %done12, %done6
  %17 = load i64, ptr %turn, align 8
  %18 = call i64 asm sideeffect "", "=r,0"(i64 %17)
  %19 = load volatile i64, ptr %task_storage_get, align 8
  %20 = icmp ule i64 %19, %18
  br i1 %20, label %then7, label %done8

then7:                                            ; preds = %repeat
  br label %done13

done8:                                            ; preds = %repeat
  %21 = sub i64 %15, %18
  %22 = sub i64 %21, 1
  %23 = call i64 asm sideeffect "", "=r,0"(i64 %22)
  %24 = icmp ult i64 0, %23
  br i1 %24, label %then9, label %else

then9:                                            ; preds = %done8
  store i64 0, ptr %bounded, align 8
  br label %done10

else:                                             ; preds = %done8
  %25 = call i64 asm sideeffect "", "=r,0"(i64 %23)
  store i64 %25, ptr %bounded, align 8
  br label %done10

done10:                                           ; preds = %else, %then9
  %26 = load i64, ptr %bounded, align 8
  %27 = call i64 asm sideeffect "", "=r,0"(i64 %26)
  %28 = mul i64 %27, 24
  %29 = getelementptr i8, ptr %task_storage_get, i64 24
  %30 = getelementptr i8, ptr %29, i64 %28
  %31 = getelementptr i8, ptr %30, i64 8
  %32 = load volatile i64, ptr %31, align 8
  %33 = icmp eq i64 %32, 0
  br i1 %33, label %then11, label %done12

then11:                                           ; preds = %done10
  %34 = getelementptr i8, ptr %task_storage_get, i64 16
  store volatile i64 %21, ptr %34, align 8
  br label %done13

done12:                                           ; preds = %done10
  %35 = add i64 %18, 1
  store i64 %35, ptr %turn, align 8
  %36 = icmp ult i64 %35, 1
  br i1 %36, label %repeat, label %done13

done13:                                           ; preds = %done12, %then11, %then7
  %37 = getelementptr i8, ptr %task_storage_get, i64 16
  %38 = load volatile i64, ptr %37, align 8
  %39 = icmp eq i64 %38, 0
  br i1 %39, label %then14, label %done15

then14:                                           ; preds = %done13
  %40 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16), i64 1 seq_cst, align 8
  br label %exit

done15:                                           ; preds = %done13
  %41 = load volatile i64, ptr %task_storage_get, align 8
  %42 = sub i64 %41, %38
  %43 = icmp ne i64 %42, 0
  br i1 %43, label %then16, label %done17

then16:                                           ; preds = %done15
  %44 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16), i64 %42 seq_cst, align 8
  br label %done17

done17:                                           ; preds = %then16, %done15
  %45 = sub i64 %38, 1
  %46 = call i64 asm sideeffect "", "=r,0"(i64 %45)
  %47 = icmp ult i64 0, %46
  br i1 %47, label %then18, label %else19

then18:                                           ; preds = %done17
  store i64 0, ptr %bounded27, align 8
  br label %done20

else19:                                           ; preds = %done17
  %48 = call i64 asm sideeffect "", "=r,0"(i64 %46)
  store i64 %48, ptr %bounded27, align 8
  br label %done20

done20:                                           ; preds = %else19, %then18
  %49 = load i64, ptr %bounded27, align 8
  %50 = call i64 asm sideeffect "", "=r,0"(i64 %49)
  %51 = mul i64 %50, 24
  %52 = getelementptr i8, ptr %task_storage_get, i64 24
  %53 = getelementptr i8, ptr %52, i64 %51
  %saved = getelementptr i8, ptr %stack, i64 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %saved, ptr align 8 %53, i64 24, i1 false)
  store volatile i64 %45, ptr %task_storage_get, align 8
  br label %body21

body21:                                           ; preds = %done20
  %54 = load i64, ptr %end_time, align 8
  %saved28 = getelementptr i8, ptr %stack, i64 0
  %55 = load i64, ptr %saved28, align 8
  %56 = sub i64 %54, %55
  %saved29 = getelementptr i8, ptr %stack, i64 16
  %57 = load i64, ptr %saved29, align 8
  %"@_key" = getelementptr i8, ptr %stack, i64 32
  store i64 %57, ptr %"@_key", align 8
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %58 = add i64 %cpu, 1
  %59 = call i64 asm sideeffect "", "=r,0"(i64 %58)
  %60 = shl i64 %59, 48
  %"@_key30" = getelementptr i8, ptr %stack, i64 24
  store i64 %60, ptr %"@_key30", align 8
  %"@_key31" = getelementptr i8, ptr %stack, i64 24
  %61 = ptrtoint ptr %"@_key31" to i64
  %62 = call i64 @row_of_AT_(i64 %61, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %63 = icmp ne i64 %62, 0
  br i1 %63, label %then22, label %done26

then22:                                           ; preds = %body21
  %"@_key32" = getelementptr i8, ptr %stack, i64 30
  %64 = load i16, ptr %"@_key32", align 2
  %65 = zext i16 %64 to i64
  %66 = icmp eq i64 %65, 0
  br i1 %66, label %then23, label %else24

then23:                                           ; preds = %then22
  %67 = inttoptr i64 %62 to ptr
  %68 = atomicrmw add ptr %67, i64 %56 seq_cst, align 8
  br label %done25

else24:                                           ; preds = %then22
  %69 = inttoptr i64 %62 to ptr
  %70 = load volatile i64, ptr %69, align 8
  %71 = add i64 %70, %56
  %72 = inttoptr i64 %62 to ptr
  store volatile i64 %71, ptr %72, align 8
  br label %done25

done25:                                           ; preds = %else24, %then23
  %73 = inttoptr i64 %62 to ptr
  %74 = getelementptr i8, ptr %73, i64 8
  store volatile i64 1, ptr %74, align 8
  br label %done26

done26:                                           ; preds = %done25, %body21
  br label %exit

exit:                                             ; preds = %done26, %then14, %then5, %then3, %then1, %then
  ret i64 1
}

; Function Attrs: nounwind
define dso_local i64 @rawtracepoint_vmlinux_sched_process_exit_3(ptr %ctx) #0 section "raw_tp" {
entry:
  br label %body

body:                                             ; preds = %entry
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %get_current_task_btf = call i64 inttoptr (i64 158 to ptr)() #2
  %task_storage_get = call ptr inttoptr (i64 156 to ptr)(ptr @spans_1, i64 %get_current_task_btf, i64 0, i64 0)
  %2 = icmp ne ptr %task_storage_get, null
  br i1 %2, label %then1, label %done2

then1:                                            ; preds = %done
  %3 = load volatile i64, ptr %task_storage_get, align 8
  %4 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16), i64 %3 seq_cst, align 8
  br label %done2

done2:                                            ; preds = %then1, %done
  br label %exit

exit:                                             ; preds = %done2, %then
  ret i64 0
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias nocapture writeonly, ptr noalias nocapture readonly, i64, i1 immarg) #1

attributes #0 = { nounwind }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nounwind willreturn memory(none) }
