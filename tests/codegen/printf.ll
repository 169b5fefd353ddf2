; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [72 x i8] zeroinitializer, section ".data.state", align 8
@__bt__ring_size = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [16 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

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
  %stack = alloca [48 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %get_current_pid_tgid = call i64 inttoptr (i64 14 to ptr)() #3
  %0 = lshr i64 %get_current_pid_tgid, 32
  %comm = getelementptr i8, ptr %stack, i64 0
  call void @llvm.memset.p0.i64(ptr align 8 %comm, i8 0, i64 16, i1 false)
  %comm1 = getelementptr i8, ptr %stack, i64 0
  %get_current_comm = call i64 inttoptr (i64 16 to ptr)(ptr %comm1, i64 16)
  %record = getelementptr i8, ptr %stack, i64 24
  store i64 0, ptr %record, align 8
  %record2 = getelementptr i8, ptr %stack, i64 24
  %1 = trunc i64 %0 to i32
  store i32 %1, ptr %record2, align 4
  %record3 = getelementptr i8, ptr %stack, i64 32
  %comm4 = getelementptr i8, ptr %stack, i64 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %record3, ptr align 8 %comm4, i64 16, i1 false)
  %record5 = getelementptr i8, ptr %stack, i64 16
  store i64 0, ptr %record5, align 8
  %record6 = getelementptr i8, ptr %stack, i64 16
  %2 = ptrtoint ptr %record6 to i64
  %3 = call i64 @send(i64 %2, i64 32, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  br label %exit

exit:                                             ; preds = %body
  ret i64 0
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.memset.p0.i64(ptr nocapture writeonly, i8, i64, i1 immarg) #1

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias nocapture writeonly, ptr noalias nocapture readonly, i64, i1 immarg) #2

attributes #0 = { nounwind }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #3 = { nounwind willreturn memory(none) }
