; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=16, value=8, entries=131072, flags=0x1)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_n = dso_local global %"hash(key=16, value=8, entries=131072, flags=0x1)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__zeros = dso_local constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [24 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define internal i64 @row_of_AT_n(i64 %0, i64 %1) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @AT_n, i64 %0)
  %2 = icmp ne ptr %map_lookup_elem, null
  br i1 %2, label %then, label %done

then:                                             ; preds = %body
  %3 = ptrtoint ptr %map_lookup_elem to i64
  br label %exit

done:                                             ; preds = %body
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_n, i64 %0, ptr @__bt__zeros, i64 1)
  %map_lookup_elem3 = call ptr inttoptr (i64 1 to ptr)(ptr @AT_n, i64 %0)
  %4 = ptrtoint ptr %map_lookup_elem3 to i64
  %5 = icmp eq i64 %4, 0
  br i1 %5, label %then1, label %done2

then1:                                            ; preds = %done
  %6 = trunc i64 %map_update_elem to i32
  %7 = sext i32 %6 to i64
  %8 = icmp eq i64 %7, -7
  %9 = select i1 %8, i64 0, i64 8
  %10 = add i64 %1, %9
  %11 = inttoptr i64 %10 to ptr
  %12 = atomicrmw add ptr %11, i64 1 seq_cst, align 8
  br label %done2

done2:                                            ; preds = %then1, %done
  %13 = ptrtoint ptr %map_lookup_elem3 to i64
  br label %exit

exit:                                             ; preds = %done2, %then
  %result = phi i64 [ %3, %then ], [ %13, %done2 ]
  ret i64 %result
}

; Function Attrs: nounwind
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  %old = alloca i64, align 8
  %stack = alloca [16 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  store i64 0, ptr %old, align 8
  %"@n_key" = getelementptr i8, ptr %stack, i64 8
  store i64 %cpu, ptr %"@n_key", align 8
  %"@n_key1" = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %"@n_key1", align 8
  %"@n_key2" = getelementptr i8, ptr %stack, i64 0
  %0 = ptrtoint ptr %"@n_key2" to i64
  %1 = call i64 @row_of_AT_n(i64 %0, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %2 = icmp ne i64 %1, 0
  br i1 %2, label %then, label %done

then:                                             ; preds = %body
  %3 = inttoptr i64 %1 to ptr
  %4 = atomicrmw add ptr %3, i64 1 seq_cst, align 8
  br label %done

done:                                             ; preds = %then, %body
  %5 = load i64, ptr %old, align 8
  br label %exit

exit:                                             ; preds = %done
  ret i64 0
}

attributes #0 = { nounwind }
