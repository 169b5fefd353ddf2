; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"array(key=4, value=8, entries=10752)" = type { [5 x ptr] }
%"array(key=4, value=64, entries=1, flags=0x400)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@moves = dso_local global %"array(key=4, value=8, entries=10752)" zeroinitializer, section ".maps", align 8
@direct = dso_local global %"array(key=4, value=64, entries=1, flags=0x400)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__never = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [8 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define internal i64 @restore_register(i64 %0, i64 %1) #0 {
entry:
  %stack = alloca [8 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %register = getelementptr i8, ptr %stack, i64 0
  store i64 %1, ptr %register, align 8
  %register1 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @moves, ptr %register1)
  %2 = ptrtoint ptr %map_lookup_elem to i64
  %3 = icmp eq i64 %2, 0
  br i1 %3, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %4 = load volatile i32, ptr %map_lookup_elem, align 4
  %5 = zext i32 %4 to i64
  %register2 = getelementptr i8, ptr %stack, i64 0
  %6 = add i64 %0, %5
  %probe_read_kernel = call i64 inttoptr (i64 113 to ptr)(ptr %register2, i64 8, i64 %6)
  %register3 = getelementptr i8, ptr %stack, i64 0
  %7 = load i64, ptr %register3, align 8
  %8 = getelementptr i8, ptr %map_lookup_elem, i64 4
  %9 = load volatile i32, ptr %8, align 4
  %10 = sext i32 %9 to i64
  %11 = add i64 %7, %10
  br label %exit

exit:                                             ; preds = %done, %then
  %result = phi i64 [ 0, %then ], [ %11, %done ]
  ret i64 %result
}

; Function Attrs: nounwind
define dso_local i64 @uprobe__bin_app_main_1(ptr %ctx) #0 section "uprobe" {
entry:
  %choice = alloca i64, align 8
  %stack = alloca [8 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %0 = load volatile i64, ptr @__bt__state, align 8
  %1 = icmp eq i64 %0, 0
  br i1 %1, label %then, label %done

then:                                             ; preds = %body
  br label %exit

done:                                             ; preds = %body
  %2 = load volatile i64, ptr @__bt__never, align 8
  %3 = icmp ne i64 %2, 0
  br i1 %3, label %then1, label %done2

then1:                                            ; preds = %done
  %tail_call = call i64 inttoptr (i64 12 to ptr)()
  br label %done2

done2:                                            ; preds = %then1, %done
  %4 = getelementptr i8, ptr %ctx, i64 112
  %5 = load volatile i64, ptr %4, align 8
  %get_attach_cookie = call i64 inttoptr (i64 174 to ptr)(ptr %ctx)
  %6 = lshr i64 %get_attach_cookie, 32
  %7 = lshr i64 %6, 8
  %8 = trunc i64 %7 to i16
  %9 = zext i16 %8 to i64
  %10 = icmp ne i64 %9, 0
  br i1 %10, label %then3, label %else

then3:                                            ; preds = %done2
  %11 = ptrtoint ptr %ctx to i64
  %12 = call i64 asm sideeffect "", "=r,0"(i64 %11)
  %13 = sub i64 0, %12
  %14 = call i64 asm sideeffect "", "=r,0"(i64 %13)
  %15 = sub i64 0, %14
  %16 = mul i64 %9, 21
  %17 = add i64 %16, 14
  %18 = call i64 @restore_register(i64 %15, i64 %17)
  store i64 %18, ptr %choice, align 8
  br label %done4

else:                                             ; preds = %done2
  store i64 %5, ptr %choice, align 8
  br label %done4

done4:                                            ; preds = %else, %then3
  %19 = load i64, ptr %choice, align 8
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %cpu7 = getelementptr i8, ptr %stack, i64 0
  store i64 %cpu, ptr %cpu7, align 8
  %cpu8 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu8)
  %20 = icmp ne ptr %map_lookup_elem, null
  br i1 %20, label %then5, label %done6

then5:                                            ; preds = %done4
  %21 = atomicrmw add ptr %map_lookup_elem, i64 %19 seq_cst, align 8
  %22 = getelementptr i8, ptr %map_lookup_elem, i64 8
  store volatile i64 1, ptr %22, align 8
  br label %done6

done6:                                            ; preds = %then5, %done4
  br label %exit

exit:                                             ; preds = %done6, %then
  ret i64 0
}

attributes #0 = { nounwind }
