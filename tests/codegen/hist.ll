; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"array(key=4, value=576, entries=1, flags=0x400)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@direct = dso_local global %"array(key=4, value=576, entries=1, flags=0x400)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [8 x i8] zeroinitializer, section ".data.event_loss_counter", align 8

; Function Attrs: nounwind
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" {
entry:
  %bounded = alloca i64, align 8
  %stack = alloca [8 x i8], align 8
  br label %body

body:                                             ; preds = %entry
  %ktime_get_boot_ns = call i64 inttoptr (i64 125 to ptr)()
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %cpu3 = getelementptr i8, ptr %stack, i64 0
  store i64 %cpu, ptr %cpu3, align 8
  %cpu4 = getelementptr i8, ptr %stack, i64 0
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu4)
  %0 = icmp ne ptr %map_lookup_elem, null
  br i1 %0, label %then, label %done2

then:                                             ; preds = %body
  %1 = ashr i64 %ktime_get_boot_ns, 63
  %2 = xor i64 %ktime_get_boot_ns, %1
  %3 = or i64 %2, 1
  %4 = sub i64 4294967295, %3
  %5 = ashr i64 %4, 63
  %6 = and i64 %5, 32
  %7 = lshr i64 %3, %6
  %8 = sub i64 65535, %7
  %9 = ashr i64 %8, 63
  %10 = and i64 %9, 16
  %11 = lshr i64 %7, %10
  %12 = or i64 %6, %10
  %13 = sub i64 255, %11
  %14 = ashr i64 %13, 63
  %15 = and i64 %14, 8
  %16 = lshr i64 %11, %15
  %17 = or i64 %12, %15
  %18 = sub i64 15, %16
  %19 = ashr i64 %18, 63
  %20 = and i64 %19, 4
  %21 = lshr i64 %16, %20
  %22 = or i64 %17, %20
  %23 = sub i64 3, %21
  %24 = ashr i64 %23, 63
  %25 = and i64 %24, 2
  %26 = lshr i64 %21, %25
  %27 = or i64 %22, %25
  %28 = sub i64 1, %26
  %29 = ashr i64 %28, 63
  %30 = and i64 %29, 1
  %31 = or i64 %27, %30
  %32 = and i64 %31, 63
  %33 = lshr i64 %2, %32
  %34 = add i64 %31, %33
  %35 = add i64 %34, 1
  %36 = xor i64 %1, -1
  %37 = and i64 %35, %36
  %38 = call i64 asm sideeffect "", "=r,0"(i64 %37)
  %39 = icmp ult i64 64, %38
  br i1 %39, label %then1, label %else

then1:                                            ; preds = %then
  store i64 64, ptr %bounded, align 8
  br label %done

else:                                             ; preds = %then
  %40 = call i64 asm sideeffect "", "=r,0"(i64 %38)
  store i64 %40, ptr %bounded, align 8
  br label %done

done:                                             ; preds = %else, %then1
  %41 = load i64, ptr %bounded, align 8
  %42 = call i64 asm sideeffect "", "=r,0"(i64 %41)
  %43 = shl i64 %42, 3
  %44 = getelementptr i8, ptr %map_lookup_elem, i64 8
  %45 = getelementptr i8, ptr %44, i64 %43
  %46 = atomicrmw add ptr %45, i64 1 seq_cst, align 8
  br label %done2

done2:                                            ; preds = %done, %body
  br label %exit

exit:                                             ; preds = %done2
  ret i64 0
}

attributes #0 = { nounwind }
