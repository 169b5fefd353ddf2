; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"array(key=4, value=4, entries=1024)" = type { [5 x ptr] }
%"array(key=4, value=64, entries=1, flags=0x400)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@syscalls = dso_local global %"array(key=4, value=4, entries=1024)" zeroinitializer, section ".maps", align 8
@direct = dso_local global %"array(key=4, value=64, entries=1, flags=0x400)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__constants = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [8 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define dso_local i64 @tracepoint_syscalls_sys_enter___1(ptr %ctx) #0 section "raw_tp" {
entry:
  %site = alloca i64, align 8
  %stack = alloca [8 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %2 = getelementptr i8, ptr %ctx, i64 8
  %3 = load volatile i64, ptr %2, align 8
  %4 = icmp ult i64 1023, %3
  br i1 %4, label %then1, label %done2

then1:                                            ; preds = %done
  br label %exit

done2:                                            ; preds = %done
  %syscall = getelementptr i8, ptr %stack, i64 0
  store i64 %3, ptr %syscall, align 8
  %syscall13 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @syscalls, ptr %syscall13)
  %5 = ptrtoint ptr %map_lookup_elem to i64
  %6 = icmp eq i64 %5, 0
  br i1 %6, label %then3, label %done4

then3:                                            ; preds = %done2
  br label %exit

done4:                                            ; preds = %done2
  %7 = load volatile i32, ptr %map_lookup_elem, align 4
  %8 = zext i32 %7 to i64
  %9 = icmp eq i64 %8, 0
  br i1 %9, label %then5, label %done6

then5:                                            ; preds = %done4
  br label %exit

done6:                                            ; preds = %done4
  %get_current_task_btf = call i64 inttoptr (i64 158 to ptr)() #1
  %10 = inttoptr i64 %get_current_task_btf to ptr
  %11 = getelementptr i8, ptr %10, i64 16
  %12 = load volatile i32, ptr %11, align 4
  %13 = zext i32 %12 to i64
  %14 = and i64 %13, 2
  %15 = icmp ne i64 %14, 0
  br i1 %15, label %then7, label %done8

then7:                                            ; preds = %done6
  br label %exit

done8:                                            ; preds = %done6
  %16 = sub i64 %8, 1
  store i64 %16, ptr %site, align 8
  %get_current_pid_tgid = call i64 inttoptr (i64 14 to ptr)() #1
  %17 = lshr i64 %get_current_pid_tgid, 32
  %18 = load volatile i64, ptr @__bt__constants, align 8
  %19 = icmp eq i64 %17, %18
  %20 = zext i1 %19 to i64
  %21 = icmp eq i64 %20, 0
  br i1 %21, label %then9, label %done10

then9:                                            ; preds = %done8
  br label %exit

done10:                                           ; preds = %done8
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %cpu14 = getelementptr i8, ptr %stack, i64 0
  store i64 %cpu, ptr %cpu14, align 8
  %cpu15 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem16 = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu15)
  %22 = icmp ne ptr %map_lookup_elem16, null
  br i1 %22, label %then11, label %done12

then11:                                           ; preds = %done10
  %23 = load volatile i64, ptr %map_lookup_elem16, align 8
  %24 = add i64 %23, 1
  store volatile i64 %24, ptr %map_lookup_elem16, align 8
  br label %done12

done12:                                           ; preds = %then11, %done10
  br label %exit

exit:                                             ; preds = %done12, %then9, %then7, %then5, %then3, %then1, %then
  ret i64 0
}

attributes #0 = { nounwind }
attributes #1 = { nounwind willreturn memory(none) }
