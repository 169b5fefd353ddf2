; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [72 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [16 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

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
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  %stack = alloca [8 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  store volatile i64 0, ptr getelementptr (i8, ptr @__bt__state, i64 16), align 8
  store volatile i64 1, ptr getelementptr (i8, ptr @__bt__state, i64 8), align 8
  store volatile i64 0, ptr @__bt__state, align 8
  %record = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %record, align 8
  %record1 = getelementptr i8, ptr %stack, i64 0
  %0 = ptrtoint ptr %record1 to i64
  %1 = call i64 @send_urgent(i64 %0, i64 8, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  br label %exit

exit:                                             ; preds = %body
  ret i64 0
}

attributes #0 = { nounwind }
