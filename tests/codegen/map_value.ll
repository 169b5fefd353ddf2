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
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @AT_m, i64 %0)
  %3 = icmp ne ptr %map_lookup_elem, null
  br i1 %3, label %then, label %done

then:                                             ; preds = %body
  %4 = inttoptr i64 %1 to ptr
  %5 = load volatile i64, ptr %4, align 8
  store volatile i64 %5, ptr %map_lookup_elem, align 8
  br label %exit

done:                                             ; preds = %body
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_m, i64 %0, i64 %1, i64 0)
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
  %"@m_value7" = alloca i64, align 8
  %stack = alloca [24 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %ktime_get_boot_ns = call i64 inttoptr (i64 125 to ptr)()
  %"@m_value" = getelementptr i8, ptr %stack, i64 0
  store i64 %ktime_get_boot_ns, ptr %"@m_value", align 8
  %"@m_key" = getelementptr i8, ptr %stack, i64 16
  store i64 1, ptr %"@m_key", align 8
  %"@m_key1" = getelementptr i8, ptr %stack, i64 8
  store i64 0, ptr %"@m_key1", align 8
  %"@m_key2" = getelementptr i8, ptr %stack, i64 8
  %"@m_value3" = getelementptr i8, ptr %stack, i64 0
  %0 = ptrtoint ptr %"@m_key2" to i64
  %1 = ptrtoint ptr %"@m_value3" to i64
  %2 = call i64 @set_AT_m(i64 %0, i64 %1, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %"@m_key4" = getelementptr i8, ptr %stack, i64 8
  store i64 1, ptr %"@m_key4", align 8
  %"@m_key5" = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %"@m_key5", align 8
  %"@m_key6" = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @AT_m, ptr %"@m_key6")
  %3 = icmp ne ptr %map_lookup_elem, null
  br i1 %3, label %then, label %else

then:                                             ; preds = %body
  %4 = load volatile i64, ptr %map_lookup_elem, align 8
  store i64 %4, ptr %"@m_value7", align 8
  br label %done

else:                                             ; preds = %body
  store i64 0, ptr %"@m_value7", align 8
  br label %done

done:                                             ; preds = %else, %then
  %5 = load i64, ptr %"@m_value7", align 8
  %record = getelementptr i8, ptr %stack, i64 8
  store i64 %5, ptr %record, align 8
  %record8 = getelementptr i8, ptr %stack, i64 0
  store i64 0, ptr %record8, align 8
  %record9 = getelementptr i8, ptr %stack, i64 0
  %6 = ptrtoint ptr %record9 to i64
  %7 = call i64 @send(i64 %6, i64 16, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16) to i64))
  br label %exit

exit:                                             ; preds = %done
  ret i64 0
}

attributes #0 = { nounwind }
