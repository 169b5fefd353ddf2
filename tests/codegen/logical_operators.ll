; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=8, value=8, entries=1)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_ = dso_local global %"hash(key=8, value=8, entries=1)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [24 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define internal i64 @set_AT_(i64 %0, i64 %1, i64 %2) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %3 = icmp ne ptr %map_lookup_elem, null
  br i1 %3, label %then, label %done

then:                                             ; preds = %body
  %4 = inttoptr i64 %1 to ptr
  %5 = load volatile i64, ptr %4, align 8
  store volatile i64 %5, ptr %map_lookup_elem, align 8
  br label %exit

done:                                             ; preds = %body
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_, i64 %0, i64 %1, i64 0)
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
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  %choice4 = alloca i64, align 8
  %choice = alloca i64, align 8
  %stack = alloca [16 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %ktime_get_boot_ns = call i64 inttoptr (i64 125 to ptr)()
  %0 = icmp ult i64 1, %ktime_get_boot_ns
  br i1 %0, label %then, label %else2

then:                                             ; preds = %body
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %1 = icmp eq i64 %cpu, 0
  br i1 %1, label %then1, label %else

then1:                                            ; preds = %then
  store i64 1, ptr %choice, align 8
  br label %done

else:                                             ; preds = %then
  %get_current_pid_tgid = call i64 inttoptr (i64 14 to ptr)() #1
  %2 = trunc i64 %get_current_pid_tgid to i32
  %3 = zext i32 %2 to i64
  %4 = icmp ne i64 %3, 0
  %5 = zext i1 %4 to i64
  %6 = icmp eq i64 %5, 0
  %7 = zext i1 %6 to i64
  store i64 %7, ptr %choice, align 8
  br label %done

done:                                             ; preds = %else, %then1
  %8 = load i64, ptr %choice, align 8
  store i64 %8, ptr %choice4, align 8
  br label %done3

else2:                                            ; preds = %body
  store i64 0, ptr %choice4, align 8
  br label %done3

done3:                                            ; preds = %else2, %done
  %9 = load i64, ptr %choice4, align 8
  %"@_value" = getelementptr i8, ptr %stack, i64 0
  store i64 %9, ptr %"@_value", align 8
  %"@_key" = getelementptr i8, ptr %stack, i64 8
  store i64 0, ptr %"@_key", align 8
  %"@_key5" = getelementptr i8, ptr %stack, i64 8
  %"@_value6" = getelementptr i8, ptr %stack, i64 0
  %10 = ptrtoint ptr %"@_key5" to i64
  %11 = ptrtoint ptr %"@_value6" to i64
  %12 = call i64 @set_AT_(i64 %10, i64 %11, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  br label %exit

exit:                                             ; preds = %done3
  ret i64 0
}

attributes #0 = { nounwind }
attributes #1 = { nounwind willreturn memory(none) }
