; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"array(key=4, value=64, entries=1, flags=0x400)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@direct = dso_local global %"array(key=4, value=64, entries=1, flags=0x400)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [8 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  %bounded = alloca i64, align 8
  %stack = alloca [8 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %cpu3 = getelementptr i8, ptr %stack, i64 0
  store i64 %cpu, ptr %cpu3, align 8
  %cpu4 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu4)
  %0 = icmp ne ptr %map_lookup_elem, null
  br i1 %0, label %then, label %done2

then:                                             ; preds = %body
  %1 = udiv i64 %cpu, 2
  %2 = add i64 %1, 1
  %3 = icmp slt i64 %cpu, 8
  %4 = select i1 %3, i64 %2, i64 5
  %5 = icmp slt i64 %cpu, 0
  %6 = select i1 %5, i64 0, i64 %4
  %7 = call i64 asm sideeffect "", "=r,0"(i64 %6)
  %8 = icmp ult i64 5, %7
  br i1 %8, label %then1, label %else

then1:                                            ; preds = %then
  store i64 5, ptr %bounded, align 8
  br label %done

else:                                             ; preds = %then
  %9 = call i64 asm sideeffect "", "=r,0"(i64 %7)
  store i64 %9, ptr %bounded, align 8
  br label %done

done:                                             ; preds = %else, %then1
  %10 = load i64, ptr %bounded, align 8
  %11 = call i64 asm sideeffect "", "=r,0"(i64 %10)
  %12 = shl i64 %11, 3
  %13 = getelementptr i8, ptr %map_lookup_elem, i64 8
  %14 = getelementptr i8, ptr %13, i64 %12
  %15 = atomicrmw add ptr %14, i64 1 seq_cst, align 8
  br label %done2

done2:                                            ; preds = %done, %body
  br label %exit

exit:                                             ; preds = %done2
  ret i64 0
}

attributes #0 = { nounwind }
