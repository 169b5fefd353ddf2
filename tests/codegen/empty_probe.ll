; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [72 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [8 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  br label %body

body:                                             ; preds = %entry
  br label %exit

exit:                                             ; preds = %body
  ret i64 0
}

attributes #0 = { nounwind }
