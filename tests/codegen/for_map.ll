; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=16, value=8, entries=131072, flags=0x1)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_m = dso_local global %"hash(key=16, value=8, entries=131072, flags=0x1)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [32 x i8] zeroinitializer, section ".data.event_loss_counter", align 8
@__bt__ring_size = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8

; Function Attrs: nounwind
define internal i64 @set_AT_m(i64 %0, i64 %1, i64 %2) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_m, i64 %0, i64 %1, i64 1)
  %3 = trunc i64 %map_update_elem to i32
  %4 = zext i32 %3 to i64
  %5 = icmp eq i64 %4, 0
  br i1 %5, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @AT_m, i64 %0)
  %6 = icmp ne ptr %map_lookup_elem, null
  br i1 %6, label %then1, label %done2

then1:                                            ; preds = %done
  %7 = inttoptr i64 %1 to ptr
  %8 = load volatile i64, ptr %7, align 8
  store volatile i64 %8, ptr %map_lookup_elem, align 8
  br label %exit

done2:                                            ; preds = %done
  %map_update_elem5 = call i64 inttoptr (i64 2 to ptr)(ptr @AT_m, i64 %0, i64 %1, i64 0)
  %9 = trunc i64 %map_update_elem5 to i32
  %10 = zext i32 %9 to i64
  %11 = icmp ne i64 %10, 0
  br i1 %11, label %then3, label %done4

then3:                                            ; preds = %done2
  %12 = trunc i64 %map_update_elem5 to i32
  %13 = sext i32 %12 to i64
  %14 = icmp eq i64 %13, -7
  %15 = select i1 %14, i64 0, i64 8
  %16 = add i64 %2, %15
  %17 = inttoptr i64 %16 to ptr
  %18 = atomicrmw add ptr %17, i64 1 seq_cst, align 8
  br label %done4

done4:                                            ; preds = %then3, %done2
  br label %exit

exit:                                             ; preds = %done4, %then1, %then
  ret i64 0
}

; Function Attrs: nounwind
define internal i64 @send(i64 %0, i64 %1, i64 %2) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %3 = load volatile i64, ptr @__bt__ring_size, align 8
  %ringbuf_query = call i64 inttoptr (i64 134 to ptr)(ptr @ringbuf, i64 0)
  %4 = or i64 %1, 7
  %5 = add i64 %4, 9
  %6 = udiv i64 %3, 8
  %7 = sub i64 %3, %6
  %8 = add i64 %ringbuf_query, %5
  %9 = icmp ult i64 %7, %8
  br i1 %9, label %then, label %done

then:                                             ; preds = %body
  %10 = inttoptr i64 %2 to ptr
  %11 = atomicrmw add ptr %10, i64 1 seq_cst, align 8
  br label %exit

done:                                             ; preds = %body
  %12 = udiv i64 %3, 4
  %13 = sub i64 %12, %ringbuf_query
  %14 = icmp ult i64 %13, %5
  %15 = select i1 %14, i64 2, i64 1
  %ringbuf_output = call i64 inttoptr (i64 130 to ptr)(ptr @ringbuf, i64 %0, i64 %1, i64 %15)
  %16 = icmp ne i64 %ringbuf_output, 0
  br i1 %16, label %then1, label %done2

then1:                                            ; preds = %done
  %17 = inttoptr i64 %2 to ptr
  %18 = atomicrmw add ptr %17, i64 1 seq_cst, align 8
  br label %exit

done2:                                            ; preds = %done
  br label %exit

exit:                                             ; preds = %done2, %then1, %then
  %result = phi i64 [ 1, %then ], [ 1, %then1 ], [ 0, %done2 ]
  ret i64 %result
}

; Function Attrs: nounwind
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  %generation = alloca i64, align 8
  %stopped = alloca i64, align 8
  %stack = alloca [24 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %"@m_value" = getelementptr i8, ptr %stack, i64 0
  store i64 2, ptr %"@m_value", align 8
  %"@m_key" = getelementptr i8, ptr %stack, i64 16
  store i64 1, ptr %"@m_key", align 8
  %"@m_key1" = getelementptr i8, ptr %stack, i64 8
  store i64 0, ptr %"@m_key1", align 8
  %"@m_key2" = getelementptr i8, ptr %stack, i64 8
  %"@m_value3" = getelementptr i8, ptr %stack, i64 0
  %0 = ptrtoint ptr %"@m_key2" to i64
  %1 = ptrtoint ptr %"@m_value3" to i64
  %2 = call i64 @set_AT_m(i64 %0, i64 %1, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  store i64 0, ptr %stopped, align 8
  br label %loop

loop:                                             ; preds = %body
  store i64 0, ptr %generation, align 8
  %for_each_map_elem = call i64 inttoptr (i64 164 to ptr)(ptr @AT_m, ptr @begin_1_row1, ptr null, i64 0)
  br label %exit

exit:                                             ; preds = %loop
  ret i64 0
}

; Function Attrs: nounwind
define internal i64 @begin_1_row1(ptr %0, ptr %1, ptr %2, ptr %closure) #0 {
entry:
  %stack = alloca [24 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %3 = getelementptr i8, ptr %1, i64 8
  %4 = load volatile i64, ptr %3, align 8
  %5 = load volatile i64, ptr %2, align 8
  %"$kv" = getelementptr i8, ptr %stack, i64 0
  %"$kv.field" = getelementptr { i8, i8 }, ptr %"$kv", i32 0, i32 0
  store i64 0, ptr %"$kv.field", align 8
  %"$kv.field1" = getelementptr { i8, i8 }, ptr %"$kv", i32 0, i32 0
  %6 = trunc i64 %4 to i8
  store i8 %6, ptr %"$kv.field1", align 1
  %"$kv.field2" = getelementptr { i8, i8 }, ptr %"$kv", i32 0, i32 1
  %7 = trunc i64 %5 to i8
  store i8 %7, ptr %"$kv.field2", align 1
  %"$kv.field3" = getelementptr { i8, i8 }, ptr %"$kv", i32 0, i32 1
  %8 = load i8, ptr %"$kv.field3", align 1
  %9 = sext i8 %8 to i64
  %record = getelementptr i8, ptr %stack, i64 16
  store i64 0, ptr %record, align 8
  %record4 = getelementptr i8, ptr %stack, i64 16
  %10 = trunc i64 %9 to i8
  store i8 %10, ptr %record4, align 1
  %record5 = getelementptr i8, ptr %stack, i64 8
  store i64 0, ptr %record5, align 8
  %record6 = getelementptr i8, ptr %stack, i64 8
  %11 = ptrtoint ptr %record6 to i64
  %12 = call i64 @send(i64 %11, i64 16, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16) to i64))
  br label %exit

exit:                                             ; preds = %body
  ret i64 0
}

attributes #0 = { nounwind }
