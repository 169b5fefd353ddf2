; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=8, value=16, entries=1)" = type { [5 x ptr] }
%"array(key=4, value=64, entries=16)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_x = dso_local global %"hash(key=8, value=16, entries=1)" zeroinitializer, section ".maps", align 8
@AT_y = dso_local global %"hash(key=8, value=16, entries=1)" zeroinitializer, section ".maps", align 8
@scratch = dso_local global %"array(key=4, value=64, entries=16)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__scratch_mask = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [104 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [40 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define internal i64 @set_AT_x(i64 %0, i64 %1, i64 %2) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_x, i64 %0, i64 %1, i64 0)
  %3 = trunc i64 %map_update_elem to i32
  %4 = zext i32 %3 to i64
  %5 = icmp ne i64 %4, 0
  br i1 %5, label %then, label %done

then:                                             ; preds = %body
  %6 = trunc i64 %map_update_elem to i32
  %7 = sext i32 %6 to i64
  %8 = icmp eq i64 %7, -7
  %9 = select i1 %8, i64 0, i64 8
  %10 = add i64 %2, %9
  %11 = inttoptr i64 %10 to ptr
  %12 = atomicrmw add ptr %11, i64 1 seq_cst, align 8
  br label %done

done:                                             ; preds = %then, %body
  br label %exit

exit:                                             ; preds = %done
  ret i64 0
}

; Function Attrs: nounwind
define internal i64 @set_AT_y(i64 %0, i64 %1, i64 %2) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_y, i64 %0, i64 %1, i64 0)
  %3 = trunc i64 %map_update_elem to i32
  %4 = zext i32 %3 to i64
  %5 = icmp ne i64 %4, 0
  br i1 %5, label %then, label %done

then:                                             ; preds = %body
  %6 = trunc i64 %map_update_elem to i32
  %7 = sext i32 %6 to i64
  %8 = icmp eq i64 %7, -7
  %9 = select i1 %8, i64 0, i64 8
  %10 = add i64 %2, %9
  %11 = inttoptr i64 %10 to ptr
  %12 = atomicrmw add ptr %11, i64 1 seq_cst, align 8
  br label %done

done:                                             ; preds = %then, %body
  br label %exit

exit:                                             ; preds = %done
  ret i64 0
}

; Function Attrs: nounwind
define dso_local i64 @kprobe_f_1(ptr %ctx) #0 section "kprobe" {
entry:
  %frame_key = alloca i32, align 8
  %held_frame = alloca ptr, align 8
  store ptr null, ptr %held_frame, align 8
  br label %body

body:                                             ; preds = %entry
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %scratch_mask = load volatile i64, ptr @__bt__scratch_mask, align 8
  %2 = and i64 %cpu, %scratch_mask
  %first_frame = mul i64 %2, 16
  br label %frame.try

frame.try:                                        ; preds = %frame.busy, %done
  %tried = phi i64 [ 0, %done ], [ %8, %frame.busy ]
  %3 = add i64 %first_frame, %tried
  %4 = trunc i64 %3 to i32
  store i32 %4, ptr %frame_key, align 4
  %frame = call ptr inttoptr (i64 1 to ptr)(ptr @scratch, ptr %frame_key)
  %5 = icmp eq ptr %frame, null
  br i1 %5, label %frame.none, label %frame.lock

frame.lock:                                       ; preds = %frame.try
  %6 = atomicrmw xchg ptr %frame, i64 1 seq_cst, align 8
  %7 = icmp ne i64 %6, 0
  br i1 %7, label %frame.busy, label %frame.claimed

frame.busy:                                       ; preds = %frame.lock
  %8 = add i64 %tried, 1
  %9 = icmp ult i64 %8, 16
  br i1 %9, label %frame.try, label %frame.none

frame.none:                                       ; preds = %frame.busy, %frame.try
  %10 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 32), i64 1 seq_cst, align 8
  br label %exit

frame.claimed:                                    ; preds = %frame.lock
  store ptr %frame, ptr %held_frame, align 8
  %"@x_value" = getelementptr i8, ptr %frame, i64 8
  %"@x_value.field" = getelementptr { [8 x i8], i8 }, ptr %"@x_value", i32 0, i32 0
  store [8 x i8] c"xxx\00\00\00\00\00", ptr %"@x_value.field", align 8
  %"@x_value.field3" = getelementptr { [8 x i8], i8 }, ptr %"@x_value", i32 0, i32 1
  store i64 0, ptr %"@x_value.field3", align 8
  %"@x_value.field4" = getelementptr { [8 x i8], i8 }, ptr %"@x_value", i32 0, i32 1
  store i8 1, ptr %"@x_value.field4", align 1
  %"@x_key" = getelementptr i8, ptr %frame, i64 24
  store i64 0, ptr %"@x_key", align 8
  %"@x_key5" = getelementptr i8, ptr %frame, i64 24
  %"@x_value.field6" = getelementptr { [8 x i8], i8 }, ptr %"@x_value", i32 0, i32 0
  %11 = ptrtoint ptr %"@x_key5" to i64
  %12 = ptrtoint ptr %"@x_value.field6" to i64
  %13 = call i64 @set_AT_x(i64 %11, i64 %12, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %"@x_value7" = getelementptr i8, ptr %frame, i64 8
  %"@x_value.field8" = getelementptr { [8 x i8], i8 }, ptr %"@x_value7", i32 0, i32 0
  store [8 x i8] c"xxxxxxx\00", ptr %"@x_value.field8", align 8
  %"@x_value.field9" = getelementptr { [8 x i8], i8 }, ptr %"@x_value7", i32 0, i32 1
  store i64 0, ptr %"@x_value.field9", align 8
  %"@x_value.field10" = getelementptr { [8 x i8], i8 }, ptr %"@x_value7", i32 0, i32 1
  store i8 1, ptr %"@x_value.field10", align 1
  %"@x_key11" = getelementptr i8, ptr %frame, i64 24
  store i64 0, ptr %"@x_key11", align 8
  %"@x_key12" = getelementptr i8, ptr %frame, i64 24
  %"@x_value.field13" = getelementptr { [8 x i8], i8 }, ptr %"@x_value7", i32 0, i32 0
  %14 = ptrtoint ptr %"@x_key12" to i64
  %15 = ptrtoint ptr %"@x_value.field13" to i64
  %16 = call i64 @set_AT_x(i64 %14, i64 %15, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %"@x_key14" = getelementptr i8, ptr %frame, i64 24
  store i64 0, ptr %"@x_key14", align 8
  %"@x_key15" = getelementptr i8, ptr %frame, i64 24
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @AT_x, ptr %"@x_key15")
  %17 = icmp ne ptr %map_lookup_elem, null
  br i1 %17, label %then1, label %else

then1:                                            ; preds = %frame.claimed
  %"@x_value16" = getelementptr i8, ptr %frame, i64 8
  %"@x_value.field17" = getelementptr { [8 x i8], i8 }, ptr %"@x_value16", i32 0, i32 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %"@x_value.field17", ptr align 8 %map_lookup_elem, i64 8, i1 false)
  %18 = getelementptr i8, ptr %map_lookup_elem, i64 8
  %19 = load volatile i8, ptr %18, align 1
  %20 = sext i8 %19 to i64
  %"@x_value.field18" = getelementptr { [8 x i8], i8 }, ptr %"@x_value16", i32 0, i32 1
  store i64 0, ptr %"@x_value.field18", align 8
  %"@x_value.field19" = getelementptr { [8 x i8], i8 }, ptr %"@x_value16", i32 0, i32 1
  %21 = trunc i64 %20 to i8
  store i8 %21, ptr %"@x_value.field19", align 1
  br label %done2

else:                                             ; preds = %frame.claimed
  %"@x_value20" = getelementptr i8, ptr %frame, i64 8
  %"@x_value.field21" = getelementptr { [8 x i8], i8 }, ptr %"@x_value20", i32 0, i32 0
  call void @llvm.memset.p0.i64(ptr align 8 %"@x_value.field21", i8 0, i64 16, i1 false)
  br label %done2

done2:                                            ; preds = %else, %then1
  %"@y_key" = getelementptr i8, ptr %frame, i64 24
  store i64 0, ptr %"@y_key", align 8
  %"@y_key22" = getelementptr i8, ptr %frame, i64 24
  %"@x_value23" = getelementptr i8, ptr %frame, i64 8
  %"@x_value.field24" = getelementptr { [8 x i8], i8 }, ptr %"@x_value23", i32 0, i32 0
  %22 = ptrtoint ptr %"@y_key22" to i64
  %23 = ptrtoint ptr %"@x_value.field24" to i64
  %24 = call i64 @set_AT_y(i64 %22, i64 %23, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16) to i64))
  br label %exit

exit:                                             ; preds = %done2, %frame.none, %then
  %held = load ptr, ptr %held_frame, align 8
  %25 = icmp ne ptr %held, null
  br i1 %25, label %frame.release, label %return

frame.release:                                    ; preds = %exit
  store volatile i64 0, ptr %held, align 8
  br label %return

return:                                           ; preds = %frame.release, %exit
  ret i64 0
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias nocapture writeonly, ptr noalias nocapture readonly, i64, i1 immarg) #1

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.memset.p0.i64(ptr nocapture writeonly, i8, i64, i1 immarg) #2

attributes #0 = { nounwind }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: write) }
