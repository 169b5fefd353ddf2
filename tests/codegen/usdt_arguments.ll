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
@__bt__never = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [16 x i8] zeroinitializer, section ".data.event_loss_counter", align 8
@__bt__sleepers = dso_local externally_initialized global [32768 x i8] zeroinitializer, section ".data.sleepers", align 8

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
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %0 = and i64 %get_smp_processor_id, 511
  %1 = getelementptr [64 x i8], ptr @__bt__sleepers, i64 %0
  %2 = and i64 %side, 1
  %sleepers = getelementptr i64, ptr %1, i64 %2
  %3 = atomicrmw add ptr %sleepers, i64 1 seq_cst, align 8
  br label %body

body:                                             ; preds = %entry
  %4 = load volatile i64, ptr @__bt__state, align 8
  %5 = icmp eq i64 %4, 0
  br i1 %5, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %6 = load volatile i64, ptr @__bt__never, align 8
  %7 = icmp ne i64 %6, 0
  br i1 %7, label %then1, label %done2

then1:                                            ; preds = %done
  %tail_call = call i64 inttoptr (i64 12 to ptr)()
  br label %done2

done2:                                            ; preds = %then1, %done
  %8 = getelementptr i8, ptr %ctx, i64 112
  %9 = load volatile i64, ptr %8, align 8
  %10 = trunc i64 %9 to i32
  %11 = sext i32 %10 to i64
  %12 = getelementptr i8, ptr %ctx, i64 32
  %13 = load volatile i64, ptr %12, align 8
  %14 = add i64 %13, -16
  %read = getelementptr i8, ptr %stack, i64 0
  %15 = ptrtoint ptr %read to i64
  %16 = call i64 @read_user_faulting(i64 %15, i64 8, i64 %14, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %read5 = getelementptr i8, ptr %stack, i64 0
  %17 = load i64, ptr %read5, align 8
  %18 = add i64 %11, %17
  %get_smp_processor_id6 = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id6, %max_cpu_id
  %cpu7 = getelementptr i8, ptr %stack, i64 0
  store i64 %cpu, ptr %cpu7, align 8
  %cpu8 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu8)
  %19 = icmp ne ptr %map_lookup_elem, null
  br i1 %19, label %then3, label %done4

then3:                                            ; preds = %done2
  %20 = atomicrmw add ptr %map_lookup_elem, i64 %18 seq_cst, align 8
  %21 = getelementptr i8, ptr %map_lookup_elem, i64 8
  store volatile i64 1, ptr %21, align 8
  br label %done4

done4:                                            ; preds = %then3, %done2
  br label %exit

exit:                                             ; preds = %done4, %then
  %22 = atomicrmw add ptr %sleepers, i64 -1 seq_cst, align 8
  ret i64 0
}

attributes #0 = { nounwind }
