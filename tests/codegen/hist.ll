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
@__bt__bit_lengths = dso_local constant [256 x i8] c"\00\01\02\02\03\03\03\03\04\04\04\04\04\04\04\04\05\05\05\05\05\05\05\05\05\05\05\05\05\05\05\05\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08", section ".rodata", align 8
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
  %3 = sub i64 4294967295, %2
  %4 = ashr i64 %3, 63
  %5 = and i64 %4, 32
  %6 = lshr i64 %2, %5
  %7 = sub i64 65535, %6
  %8 = ashr i64 %7, 63
  %9 = and i64 %8, 16
  %10 = lshr i64 %6, %9
  %11 = or i64 %5, %9
  %12 = sub i64 255, %10
  %13 = ashr i64 %12, 63
  %14 = and i64 %13, 8
  %15 = lshr i64 %10, %14
  %16 = or i64 %11, %14
  %17 = call i64 asm sideeffect "", "=r,0"(i64 %15)
  %18 = and i64 %17, 255
  %19 = getelementptr i8, ptr @__bt__bit_lengths, i64 %18
  %20 = load volatile i8, ptr %19, align 1
  %21 = zext i8 %20 to i64
  %22 = add i64 %16, %21
  %23 = add i64 %22, 1
  %24 = xor i64 %1, -1
  %25 = and i64 %23, %24
  %26 = call i64 asm sideeffect "", "=r,0"(i64 %25)
  %27 = icmp ult i64 64, %26
  br i1 %27, label %then1, label %else

then1:                                            ; preds = %then
  store i64 64, ptr %bounded, align 8
  br label %done

else:                                             ; preds = %then
  %28 = call i64 asm sideeffect "", "=r,0"(i64 %26)
  store i64 %28, ptr %bounded, align 8
  br label %done

done:                                             ; preds = %else, %then1
  %29 = load i64, ptr %bounded, align 8
  %30 = call i64 asm sideeffect "", "=r,0"(i64 %29)
  %31 = shl i64 %30, 3
  %32 = getelementptr i8, ptr %map_lookup_elem, i64 8
  %33 = getelementptr i8, ptr %32, i64 %31
  %34 = atomicrmw add ptr %33, i64 1 seq_cst, align 8
  br label %done2

done2:                                            ; preds = %done, %body
  br label %exit

exit:                                             ; preds = %done2
  ret i64 0
}

attributes #0 = { nounwind }
