; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=24, value=8, entries=131072, flags=0x1)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_ = dso_local global %"hash(key=24, value=8, entries=131072, flags=0x1)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__extra_cpus = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__zeros = dso_local constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [24 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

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
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  %stack = alloca [40 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %comm = getelementptr i8, ptr %stack, i64 0
  call void @llvm.memset.p0.i64(ptr align 8 %comm, i8 0, i64 16, i1 false)
  %comm1 = getelementptr i8, ptr %stack, i64 0
  %get_current_comm = call i64 inttoptr (i64 16 to ptr)(ptr %comm1, i64 16)
  %"@_key" = getelementptr i8, ptr %stack, i64 24
  %comm2 = getelementptr i8, ptr %stack, i64 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %"@_key", ptr align 8 %comm2, i64 16, i1 false)
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %0 = add i64 %cpu, 1
  %1 = call i64 asm sideeffect "", "=r,0"(i64 %0)
  %2 = shl i64 %1, 48
  %"@_key3" = getelementptr i8, ptr %stack, i64 16
  store i64 %2, ptr %"@_key3", align 8
  %"@_key4" = getelementptr i8, ptr %stack, i64 16
  %3 = ptrtoint ptr %"@_key4" to i64
  %4 = call i64 @row_of_AT_(i64 %3, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %5 = icmp ne i64 %4, 0
  br i1 %5, label %then, label %done

then:                                             ; preds = %body
  %6 = inttoptr i64 %4 to ptr
  %7 = atomicrmw add ptr %6, i64 1 seq_cst, align 8
  br label %done

done:                                             ; preds = %then, %body
  br label %exit

exit:                                             ; preds = %done
  ret i64 0
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.memset.p0.i64(ptr nocapture writeonly, i8, i64, i1 immarg) #1

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias nocapture writeonly, ptr noalias nocapture readonly, i64, i1 immarg) #2

attributes #0 = { nounwind }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
