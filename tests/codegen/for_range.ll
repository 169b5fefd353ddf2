; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=8, value=8, entries=1)" = type { [5 x ptr] }
%"array(key=4, value=64, entries=3)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_ = dso_local global %"hash(key=8, value=8, entries=1)" zeroinitializer, section ".maps", align 8
@scratch = dso_local global %"array(key=4, value=64, entries=3)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__scratch_mask = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [24 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define internal i64 @set_AT_(i64 %0, i64 %1, i64 %2) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %3 = icmp ne ptr %map_lookup_elem, null
  br i1 %3, label %then, label %done

then:                                             ; preds = %body
  %4 = inttoptr i64 %1 to ptr
  %5 = load volatile i64, ptr %4, align 8
  store volatile i64 %5, ptr %map_lookup_elem, align 8
  br label %exit

done:                                             ; preds = %body
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_, i64 %0, i64 %1, i64 0)
  %6 = trunc i64 %map_update_elem to i32
  %7 = zext i32 %6 to i64
  %8 = icmp ne i64 %7, 0
  br i1 %8, label %then1, label %done2

then1:                                            ; preds = %done
  %9 = trunc i64 %map_update_elem to i32
  %10 = sext i32 %9 to i64
  %11 = icmp eq i64 %10, -7
  %12 = select i1 %11, i64 0, i64 8
  %13 = add i64 %2, %12
  %14 = inttoptr i64 %13 to ptr
  %15 = atomicrmw add ptr %14, i64 1 seq_cst, align 8
  br label %done2

done2:                                            ; preds = %then1, %done
  br label %exit

exit:                                             ; preds = %done2, %then
  ret i64 0
}

; Function Attrs: nounwind
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  %closure = alloca [2 x ptr], align 8
  %start = alloca i64, align 8
  %frame_key = alloca i32, align 8
  %held_frame = alloca ptr, align 8
  %stack = alloca [16 x i8], align 8
  store ptr null, ptr %held_frame, align 8
  br label %body

body:                                             ; preds = %entry
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %scratch_mask = load volatile i64, ptr @__bt__scratch_mask, align 8
  %0 = and i64 %cpu, %scratch_mask
  %first_frame = mul i64 %0, 3
  br label %frame.try

frame.try:                                        ; preds = %frame.busy, %body
  %tried = phi i64 [ 0, %body ], [ %6, %frame.busy ]
  %1 = add i64 %first_frame, %tried
  %2 = trunc i64 %1 to i32
  store i32 %2, ptr %frame_key, align 4
  %frame = call ptr inttoptr (i64 1 to ptr)(ptr @scratch, ptr %frame_key)
  %3 = icmp eq ptr %frame, null
  br i1 %3, label %frame.none, label %frame.lock

frame.lock:                                       ; preds = %frame.try
  %4 = atomicrmw xchg ptr %frame, i64 1 seq_cst, align 8
  %5 = icmp ne i64 %4, 0
  br i1 %5, label %frame.busy, label %frame.claimed

frame.busy:                                       ; preds = %frame.lock
  %6 = add i64 %tried, 1
  %7 = icmp ult i64 %6, 3
  br i1 %7, label %frame.try, label %frame.none

frame.none:                                       ; preds = %frame.busy, %frame.try
  %8 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16), i64 1 seq_cst, align 8
  br label %exit

frame.claimed:                                    ; preds = %frame.lock
  store ptr %frame, ptr %held_frame, align 8
  %"$total" = getelementptr i8, ptr %frame, i64 8
  store i64 0, ptr %"$total", align 8
  store i64 0, ptr %start, align 8
  br label %loop

loop:                                             ; preds = %frame.claimed
  store ptr %frame, ptr %closure, align 8
  %loop1 = call i64 inttoptr (i64 181 to ptr)(i64 10, ptr @begin_1_loop1, ptr %closure, i64 0)
  %"$total2" = getelementptr i8, ptr %frame, i64 8
  %9 = load i64, ptr %"$total2", align 8
  %"@_value" = getelementptr i8, ptr %stack, i64 0
  store i64 %9, ptr %"@_value", align 8
  %"@_key" = getelementptr i8, ptr %stack, i64 8
  store i64 0, ptr %"@_key", align 8
  %"@_key3" = getelementptr i8, ptr %stack, i64 8
  %"@_value4" = getelementptr i8, ptr %stack, i64 0
  %10 = ptrtoint ptr %"@_key3" to i64
  %11 = ptrtoint ptr %"@_value4" to i64
  %12 = call i64 @set_AT_(i64 %10, i64 %11, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  br label %exit

exit:                                             ; preds = %loop, %frame.none
  %held = load ptr, ptr %held_frame, align 8
  %13 = icmp ne ptr %held, null
  br i1 %13, label %frame.release, label %return

frame.release:                                    ; preds = %exit
  store volatile i64 0, ptr %held, align 8
  br label %return

return:                                           ; preds = %frame.release, %exit
  ret i64 0
}

; Function Attrs: nounwind
define internal i64 @begin_1_loop1(i64 %0, ptr %closure) #0 {
entry:
  %"$i" = alloca i64, align 8
  %frame = load ptr, ptr %closure, align 8
  br label %body

body:                                             ; preds = %entry
  %1 = trunc i64 %0 to i32
  %2 = zext i32 %1 to i64
  store i64 %2, ptr %"$i", align 8
  %"$total" = getelementptr i8, ptr %frame, i64 8
  %3 = load i64, ptr %"$total", align 8
  %4 = load i64, ptr %"$i", align 8
  %5 = add i64 %3, %4
  %"$total1" = getelementptr i8, ptr %frame, i64 8
  store i64 %5, ptr %"$total1", align 8
  br label %exit

exit:                                             ; preds = %body
  ret i64 0
}

attributes #0 = { nounwind }
