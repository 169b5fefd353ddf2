; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=40, value=8, entries=131072, flags=0x1)" = type { [5 x ptr] }
%"array(key=4, value=64, entries=16)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_ = dso_local global %"hash(key=40, value=8, entries=131072, flags=0x1)" zeroinitializer, section ".maps", align 8
@scratch = dso_local global %"array(key=4, value=64, entries=16)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__scratch_mask = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [32 x i8] zeroinitializer, section ".data.event_loss_counter", align 8
@__bt__extra_cpus = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__zeros = dso_local constant [8 x i8] zeroinitializer, section ".rodata", align 8

; Function Attrs: nounwind
define internal i64 @row_of_AT_(i64 %0, i64 %1) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %2 = icmp ne ptr %map_lookup_elem, null
  br i1 %2, label %then, label %done

then:                                             ; preds = %body
  %3 = ptrtoint ptr %map_lookup_elem to i64
  br label %exit

done:                                             ; preds = %body
  %4 = load volatile i64, ptr @__bt__extra_cpus, align 8
  %5 = add i64 %4, 16
  %6 = mul i64 %5, 1024
  %7 = load volatile i64, ptr getelementptr (i8, ptr @__bt__state, i64 80), align 8
  %8 = icmp ult i64 %7, %6
  br i1 %8, label %then1, label %else

then1:                                            ; preds = %done
  %9 = atomicrmw add ptr getelementptr (i8, ptr @__bt__state, i64 80), i64 1 seq_cst, align 8
  br label %done4

else:                                             ; preds = %done
  %10 = inttoptr i64 %0 to ptr
  %11 = getelementptr i8, ptr %10, i64 6
  store volatile i16 0, ptr %11, align 2
  %map_lookup_elem7 = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %12 = icmp ne ptr %map_lookup_elem7, null
  br i1 %12, label %then2, label %done3

then2:                                            ; preds = %else
  %13 = ptrtoint ptr %map_lookup_elem7 to i64
  br label %exit

done3:                                            ; preds = %else
  br label %done4

done4:                                            ; preds = %done3, %then1
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_, i64 %0, ptr @__bt__zeros, i64 1)
  %map_lookup_elem8 = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %14 = ptrtoint ptr %map_lookup_elem8 to i64
  %15 = icmp eq i64 %14, 0
  br i1 %15, label %then5, label %done6

then5:                                            ; preds = %done4
  %16 = trunc i64 %map_update_elem to i32
  %17 = sext i32 %16 to i64
  %18 = icmp eq i64 %17, -7
  %19 = select i1 %18, i64 0, i64 8
  %20 = add i64 %1, %19
  %21 = inttoptr i64 %20 to ptr
  %22 = atomicrmw add ptr %21, i64 1 seq_cst, align 8
  br label %done6

done6:                                            ; preds = %then5, %done4
  %23 = ptrtoint ptr %map_lookup_elem8 to i64
  br label %exit

exit:                                             ; preds = %done6, %then2, %then
  %result = phi i64 [ %3, %then ], [ %13, %then2 ], [ %23, %done6 ]
  ret i64 %result
}

; Function Attrs: nounwind
define dso_local i64 @kprobe_f_1(ptr %ctx) #0 section "kprobe" {
entry:
  %frame_key = alloca i32, align 8
  %held_frame = alloca ptr, align 8
  %stack = alloca [32 x i8], align 8
  store ptr null, ptr %held_frame, align 8
  br label %body

body:                                             ; preds = %entry
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %kstack = getelementptr i8, ptr %stack, i64 0
  %get_stack = call i64 inttoptr (i64 67 to ptr)(ptr %ctx, ptr %kstack, i64 32, i64 0)
  %2 = icmp slt i64 %get_stack, 0
  br i1 %2, label %then1, label %done2

then1:                                            ; preds = %done
  %3 = atomicrmw add ptr @__bt__event_loss_counter, i64 1 seq_cst, align 8
  br label %done2

done2:                                            ; preds = %then1, %done
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %scratch_mask = load volatile i64, ptr @__bt__scratch_mask, align 8
  %4 = and i64 %cpu, %scratch_mask
  %first_frame = mul i64 %4, 16
  br label %frame.try

frame.try:                                        ; preds = %frame.busy, %done2
  %tried = phi i64 [ 0, %done2 ], [ %10, %frame.busy ]
  %5 = add i64 %first_frame, %tried
  %6 = trunc i64 %5 to i32
  store i32 %6, ptr %frame_key, align 4
  %frame = call ptr inttoptr (i64 1 to ptr)(ptr @scratch, ptr %frame_key)
  %7 = icmp eq ptr %frame, null
  br i1 %7, label %frame.none, label %frame.lock

frame.lock:                                       ; preds = %frame.try
  %8 = atomicrmw xchg ptr %frame, i64 1 seq_cst, align 8
  %9 = icmp ne i64 %8, 0
  br i1 %9, label %frame.busy, label %frame.claimed

frame.busy:                                       ; preds = %frame.lock
  %10 = add i64 %tried, 1
  %11 = icmp ult i64 %10, 16
  br i1 %11, label %frame.try, label %frame.none

frame.none:                                       ; preds = %frame.busy, %frame.try
  %12 = atomicrmw add ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 24), i64 1 seq_cst, align 8
  br label %exit

frame.claimed:                                    ; preds = %frame.lock
  store ptr %frame, ptr %held_frame, align 8
  %"@_key" = getelementptr i8, ptr %frame, i64 16
  %kstack7 = getelementptr i8, ptr %stack, i64 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %"@_key", ptr align 8 %kstack7, i64 32, i1 false)
  %13 = add i64 %cpu, 1
  %14 = call i64 asm sideeffect "", "=r,0"(i64 %13)
  %15 = shl i64 %14, 48
  %"@_key8" = getelementptr i8, ptr %frame, i64 8
  store i64 %15, ptr %"@_key8", align 8
  %"@_key9" = getelementptr i8, ptr %frame, i64 8
  %16 = ptrtoint ptr %"@_key9" to i64
  %17 = call i64 @row_of_AT_(i64 %16, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 8) to i64))
  %18 = icmp ne i64 %17, 0
  br i1 %18, label %then3, label %done6

then3:                                            ; preds = %frame.claimed
  %"@_key10" = getelementptr i8, ptr %frame, i64 14
  %19 = load i16, ptr %"@_key10", align 2
  %20 = zext i16 %19 to i64
  %21 = icmp eq i64 %20, 0
  br i1 %21, label %then4, label %else

then4:                                            ; preds = %then3
  %22 = inttoptr i64 %17 to ptr
  %23 = atomicrmw add ptr %22, i64 1 seq_cst, align 8
  br label %done5

else:                                             ; preds = %then3
  %24 = inttoptr i64 %17 to ptr
  %25 = load volatile i64, ptr %24, align 8
  %26 = add i64 %25, 1
  %27 = inttoptr i64 %17 to ptr
  store volatile i64 %26, ptr %27, align 8
  br label %done5

done5:                                            ; preds = %else, %then4
  br label %done6

done6:                                            ; preds = %done5, %frame.claimed
  br label %exit

exit:                                             ; preds = %done6, %frame.none, %then
  %held = load ptr, ptr %held_frame, align 8
  %28 = icmp ne ptr %held, null
  br i1 %28, label %frame.release, label %return

frame.release:                                    ; preds = %exit
  store volatile i64 0, ptr %held, align 8
  br label %return

return:                                           ; preds = %frame.release, %exit
  ret i64 0
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias nocapture writeonly, ptr noalias nocapture readonly, i64, i1 immarg) #1

attributes #0 = { nounwind }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
