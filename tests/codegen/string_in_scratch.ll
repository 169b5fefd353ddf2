; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"array(key=4, value=448, entries=16)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@scratch = dso_local global %"array(key=4, value=448, entries=16)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__scratch_mask = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [72 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [24 x i8] zeroinitializer, section ".data.event_loss_counter", align 8
@__bt__ring_size = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8

; Function Attrs: nounwind
define internal i64 @read_string(i64 %0, i64 %1, i64 %2, i64 %3) #0 {
entry:
  %length = alloca i64, align 8
  %choice = alloca i64, align 8
  br label %body

body:                                             ; preds = %entry
  %4 = icmp slt i64 %2, 0
  br i1 %4, label %then, label %else

then:                                             ; preds = %body
  %probe_read_kernel_str = call i64 inttoptr (i64 115 to ptr)(i64 %0, i64 %1, i64 %2)
  store i64 %probe_read_kernel_str, ptr %choice, align 8
  br label %done

else:                                             ; preds = %body
  %probe_read_user_str = call i64 inttoptr (i64 114 to ptr)(i64 %0, i64 %1, i64 %2)
  store i64 %probe_read_user_str, ptr %length, align 8
  %5 = load i64, ptr %length, align 8
  store i64 %5, ptr %choice, align 8
  br label %done

done:                                             ; preds = %else, %then
  %6 = load i64, ptr %choice, align 8
  %7 = icmp slt i64 %6, 0
  br i1 %7, label %then1, label %done2

then1:                                            ; preds = %done
  %8 = inttoptr i64 %3 to ptr
  %9 = atomicrmw add ptr %8, i64 1 seq_cst, align 8
  br label %exit

done2:                                            ; preds = %done
  br label %exit

exit:                                             ; preds = %done2, %then1
  %result = phi i64 [ 1, %then1 ], [ %6, %done2 ]
  ret i64 %result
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
define dso_local i64 @kprobe_f_1(ptr %ctx) #0 section "kprobe" {
entry:
  %bounded = alloca i64, align 8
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
  %10 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16), i64 1 seq_cst, align 8
  br label %exit

frame.claimed:                                    ; preds = %frame.lock
  store ptr %frame, ptr %held_frame, align 8
  %11 = getelementptr i8, ptr %ctx, i64 112
  %12 = load volatile i64, ptr %11, align 8
  %str = getelementptr i8, ptr %frame, i64 8
  call void @llvm.memset.p0.i64(ptr align 8 %str, i8 0, i64 64, i1 false)
  %str10 = getelementptr i8, ptr %frame, i64 8
  %13 = ptrtoint ptr %str10 to i64
  %14 = call i64 @read_string(i64 %13, i64 129, i64 %12, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %str11 = getelementptr i8, ptr %frame, i64 71
  %15 = load i8, ptr %str11, align 1
  %16 = zext i8 %15 to i64
  %17 = icmp ne i64 %16, 0
  br i1 %17, label %then1, label %done2

then1:                                            ; preds = %frame.claimed
  %str12 = getelementptr i8, ptr %frame, i64 8
  call void @llvm.memset.p0.i64(ptr align 8 %str12, i8 0, i64 128, i1 false)
  %str13 = getelementptr i8, ptr %frame, i64 8
  %18 = ptrtoint ptr %str13 to i64
  %19 = call i64 @read_string(i64 %18, i64 129, i64 %12, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  br label %done2

done2:                                            ; preds = %then1, %frame.claimed
  %str14 = getelementptr i8, ptr %frame, i64 71
  %20 = load i8, ptr %str14, align 1
  %21 = zext i8 %20 to i64
  %22 = icmp eq i64 %21, 0
  br i1 %22, label %then3, label %else

then3:                                            ; preds = %done2
  %record = getelementptr i8, ptr %frame, i64 152
  %str15 = getelementptr i8, ptr %frame, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %record, ptr align 8 %str15, i64 64, i1 false)
  %record16 = getelementptr i8, ptr %frame, i64 144
  store i64 0, ptr %record16, align 8
  %record17 = getelementptr i8, ptr %frame, i64 144
  %23 = ptrtoint ptr %record17 to i64
  %24 = call i64 @send(i64 %23, i64 72, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 8) to i64))
  br label %done9

else:                                             ; preds = %done2
  %record18 = getelementptr i8, ptr %frame, i64 152
  %str19 = getelementptr i8, ptr %frame, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %record18, ptr align 8 %str19, i64 64, i1 false)
  %str20 = getelementptr i8, ptr %frame, i64 71
  %25 = load i8, ptr %str20, align 1
  %26 = zext i8 %25 to i64
  %27 = icmp eq i64 %26, 0
  %28 = zext i1 %27 to i64
  %29 = icmp eq i64 %28, 0
  br i1 %29, label %then4, label %done5

then4:                                            ; preds = %else
  %record21 = getelementptr i8, ptr %frame, i64 216
  %str22 = getelementptr i8, ptr %frame, i64 72
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %record21, ptr align 8 %str22, i64 64, i1 false)
  br label %done5

done5:                                            ; preds = %then4, %else
  %measured = getelementptr i8, ptr %frame, i64 280
  %str23 = getelementptr i8, ptr %frame, i64 8
  %probe_read_kernel_str = call i64 inttoptr (i64 115 to ptr)(ptr %measured, i64 129, ptr %str23)
  %30 = sub i64 %probe_read_kernel_str, 1
  %31 = call i64 asm sideeffect "", "=r,0"(i64 %30)
  %32 = icmp ult i64 128, %31
  br i1 %32, label %then6, label %else7

then6:                                            ; preds = %done5
  store i64 128, ptr %bounded, align 8
  br label %done8

else7:                                            ; preds = %done5
  %33 = call i64 asm sideeffect "", "=r,0"(i64 %31)
  store i64 %33, ptr %bounded, align 8
  br label %done8

done8:                                            ; preds = %else7, %then6
  %34 = load i64, ptr %bounded, align 8
  %35 = call i64 asm sideeffect "", "=r,0"(i64 %34)
  %36 = add i64 %35, 8
  %record24 = getelementptr i8, ptr %frame, i64 144
  store i64 1, ptr %record24, align 8
  %record25 = getelementptr i8, ptr %frame, i64 144
  %37 = ptrtoint ptr %record25 to i64
  %38 = call i64 @send(i64 %37, i64 %36, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 8) to i64))
  br label %done9

done9:                                            ; preds = %done8, %then3
  br label %exit

exit:                                             ; preds = %done9, %frame.none, %then
  %held = load ptr, ptr %held_frame, align 8
  %39 = icmp ne ptr %held, null
  br i1 %39, label %frame.release, label %return

frame.release:                                    ; preds = %exit
  store volatile i64 0, ptr %held, align 8
  br label %return

return:                                           ; preds = %frame.release, %exit
  ret i64 0
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.memset.p0.i64(ptr nocapture writeonly, i8, i64, i1 immarg) #1

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias nocapture writeonly, ptr noalias nocapture readonly, i64, i1 immarg) #2

attributes #0 = { nounwind }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
