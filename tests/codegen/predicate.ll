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
@__bt__constants = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [8 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define dso_local i64 @tracepoint_syscalls_sys_enter_read_1(ptr %ctx) #0 section "tracepoint" {
entry:
  %stack = alloca [8 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %get_current_pid_tgid = call i64 inttoptr (i64 14 to ptr)() #1
  %2 = lshr i64 %get_current_pid_tgid, 32
  %3 = load volatile i64, ptr @__bt__constants, align 8
  %4 = icmp eq i64 %2, %3
  %5 = zext i1 %4 to i64
  %6 = icmp eq i64 %5, 0
  br i1 %6, label %then1, label %done2

then1:                                            ; preds = %done
  br label %exit

done2:                                            ; preds = %done
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %cpu5 = getelementptr i8, ptr %stack, i64 0
  store i64 %cpu, ptr %cpu5, align 8
  %cpu6 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu6)
  %7 = icmp ne ptr %map_lookup_elem, null
  br i1 %7, label %then3, label %done4

then3:                                            ; preds = %done2
  %8 = load volatile i64, ptr %map_lookup_elem, align 8
  %9 = add i64 %8, 1
  store volatile i64 %9, ptr %map_lookup_elem, align 8
  br label %done4

done4:                                            ; preds = %then3, %done2
  br label %exit

exit:                                             ; preds = %done4, %then1, %then
  ret i64 1
}

attributes #0 = { nounwind }
attributes #1 = { nounwind willreturn memory(none) }
