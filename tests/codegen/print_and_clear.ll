; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=16, value=8, entries=131072, flags=0x1)" = type { [5 x ptr] }
%"array(key=4, value=32, entries=1)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_ = dso_local global %"hash(key=16, value=8, entries=131072, flags=0x1)" zeroinitializer, section ".maps", align 8
@ticks = dso_local global %"array(key=4, value=32, entries=1)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__extra_cpus = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__zeros = dso_local constant [8 x i8] zeroinitializer, section ".rodata", align 8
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
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  %stack = alloca [16 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %"@_key" = getelementptr i8, ptr %stack, i64 8
  store i64 1, ptr %"@_key", align 8
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %0 = add i64 %cpu, 1
  %1 = call i64 asm sideeffect "", "=r,0"(i64 %0)
  %2 = shl i64 %1, 48
  %3 = load volatile i64, ptr getelementptr (i8, ptr @__bt__state, i64 72), align 8
  %4 = trunc i64 %3 to i32
  %5 = zext i32 %4 to i64
  %6 = or i64 %5, %2
  %"@_key1" = getelementptr i8, ptr %stack, i64 0
  store i64 %6, ptr %"@_key1", align 8
  %"@_key2" = getelementptr i8, ptr %stack, i64 0
  %7 = ptrtoint ptr %"@_key2" to i64
  %8 = call i64 @row_of_AT_(i64 %7, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %9 = icmp ne i64 %8, 0
  br i1 %9, label %then, label %done

then:                                             ; preds = %body
  %10 = inttoptr i64 %8 to ptr
  %11 = atomicrmw add ptr %10, i64 1 seq_cst, align 8
  br label %done

done:                                             ; preds = %then, %body
  br label %exit

exit:                                             ; preds = %done
  ret i64 0
}

; Function Attrs: nounwind
define internal i64 @send_urgent(i64 %0, i64 %1, i64 %2) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %ringbuf_output = call i64 inttoptr (i64 130 to ptr)(ptr @ringbuf, i64 %0, i64 %1, i64 2)
  %3 = icmp ne i64 %ringbuf_output, 0
  br i1 %3, label %then, label %done

then:                                             ; preds = %body
  %4 = inttoptr i64 %2 to ptr
  %5 = atomicrmw add ptr %4, i64 1 seq_cst, align 8
  br label %exit

done:                                             ; preds = %body
  br label %exit

exit:                                             ; preds = %done, %then
  %result = phi i64 [ 1, %then ], [ 0, %done ]
  ret i64 %result
}

; Function Attrs: nounwind
define dso_local i64 @interval_s_1_2(ptr %ctx) #0 section "perf_event" {
entry:
  %print_lost = alloca i64, align 8
  %stack = alloca [32 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  store i64 0, ptr %print_lost, align 8
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %site = getelementptr i8, ptr %stack, i64 0
  store i64 1, ptr %site, align 8
  %site9 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @ticks, ptr %site9)
  %2 = icmp ne ptr %map_lookup_elem, null
  br i1 %2, label %then1, label %done6

then1:                                            ; preds = %done
  %3 = load volatile i64, ptr %map_lookup_elem, align 8
  %4 = icmp ne i64 %3, 0
  br i1 %4, label %then2, label %done5

then2:                                            ; preds = %then1
  %ktime_get_ns = call i64 inttoptr (i64 5 to ptr)()
  %5 = getelementptr i8, ptr %map_lookup_elem, i64 8
  %6 = load volatile i64, ptr %5, align 8
  %7 = sub i64 %ktime_get_ns, %6
  %8 = udiv i64 %7, %3
  %9 = getelementptr i8, ptr %map_lookup_elem, i64 16
  %10 = load volatile i64, ptr %9, align 8
  %11 = add i64 %10, 1
  %12 = icmp ult i64 %8, %11
  br i1 %12, label %then3, label %done4

then3:                                            ; preds = %then2
  br label %exit

done4:                                            ; preds = %then2
  %13 = getelementptr i8, ptr %map_lookup_elem, i64 16
  store volatile i64 %8, ptr %13, align 8
  %14 = sub i64 %8, %11
  %15 = getelementptr i8, ptr %map_lookup_elem, i64 24
  %16 = atomicrmw add ptr %15, i64 %14 seq_cst, align 8
  br label %done5

done5:                                            ; preds = %done4, %then1
  br label %done6

done6:                                            ; preds = %done5, %done
  %17 = load volatile i64, ptr getelementptr (i8, ptr @__bt__state, i64 72), align 8
  %record = getelementptr i8, ptr %stack, i64 8
  store i64 %17, ptr %record, align 8
  %record10 = getelementptr i8, ptr %stack, i64 16
  store i64 0, ptr %record10, align 8
  %record11 = getelementptr i8, ptr %stack, i64 24
  store i64 0, ptr %record11, align 8
  %record12 = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %record12, align 8
  %record13 = getelementptr i8, ptr %stack, i64 0
  %18 = ptrtoint ptr %record13 to i64
  %19 = call i64 @send_urgent(i64 %18, i64 32, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 24) to i64))
  store i64 %19, ptr %print_lost, align 8
  %20 = load i64, ptr %print_lost, align 8
  %21 = icmp eq i64 %20, 0
  br i1 %21, label %then7, label %done8

then7:                                            ; preds = %done6
  %22 = atomicrmw add ptr getelementptr (i8, ptr @__bt__state, i64 72), i64 1 seq_cst, align 8
  %record14 = getelementptr i8, ptr %stack, i64 8
  store i64 %22, ptr %record14, align 8
  %record15 = getelementptr i8, ptr %stack, i64 0
  store i64 1, ptr %record15, align 8
  %record16 = getelementptr i8, ptr %stack, i64 0
  %23 = ptrtoint ptr %record16 to i64
  %24 = call i64 @send_urgent(i64 %23, i64 16, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 24) to i64))
  br label %done8

done8:                                            ; preds = %then7, %done6
  br label %exit

exit:                                             ; preds = %done8, %then3, %then
  ret i64 0
}

attributes #0 = { nounwind }
