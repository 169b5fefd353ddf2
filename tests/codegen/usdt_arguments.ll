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
@__bt__event_loss_counter = dso_local externally_initialized global [16 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define internal i64 @read_user_faulting(i64 %0, i64 %1, i64 %2, i64 %3) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %copy_from_user = call i64 inttoptr (i64 148 to ptr)(i64 %0, i64 %1, i64 %2)
  %4 = icmp ne i64 %copy_from_user, 0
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
define dso_local i64 @usdt__bin_app_app_tick_1(ptr %ctx) #0 section "uprobe.s" {
entry:
  %stack = alloca [8 x i8], align 8
  %side = load volatile i64, ptr getelementptr (i8, ptr @__bt__state, i64 48), align 8
  %0 = and i64 %side, 1
  %sleepers = getelementptr i64, ptr getelementptr (i8, ptr @__bt__state, i64 56), i64 %0
  %1 = atomicrmw add ptr %sleepers, i64 1 seq_cst, align 8
  br label %body

body:                                             ; preds = %entry
  %2 = load volatile i64, ptr @__bt__state, align 8
  %3 = icmp eq i64 %2, 0
  br i1 %3, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %4 = getelementptr i8, ptr %ctx, i64 112
  %5 = load volatile i64, ptr %4, align 8
  %6 = trunc i64 %5 to i32
  %7 = sext i32 %6 to i64
  %8 = getelementptr i8, ptr %ctx, i64 32
  %9 = load volatile i64, ptr %8, align 8
  %10 = add i64 %9, -16
  %read = getelementptr i8, ptr %stack, i64 0
  %11 = ptrtoint ptr %read to i64
  %12 = call i64 @read_user_faulting(i64 %11, i64 8, i64 %10, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %read3 = getelementptr i8, ptr %stack, i64 0
  %13 = load i64, ptr %read3, align 8
  %14 = add i64 %7, %13
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %cpu4 = getelementptr i8, ptr %stack, i64 0
  store i64 %cpu, ptr %cpu4, align 8
  %cpu5 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu5)
  %15 = icmp ne ptr %map_lookup_elem, null
  br i1 %15, label %then1, label %done2

then1:                                            ; preds = %done
  %16 = atomicrmw add ptr %map_lookup_elem, i64 %14 seq_cst, align 8
  %17 = getelementptr i8, ptr %map_lookup_elem, i64 8
  store volatile i64 1, ptr %17, align 8
  br label %done2

done2:                                            ; preds = %then1, %done
  br label %exit

exit:                                             ; preds = %done2, %then
  %18 = atomicrmw add ptr %sleepers, i64 -1 seq_cst, align 8
  ret i64 0
}

attributes #0 = { nounwind }
