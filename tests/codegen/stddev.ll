; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=8, value=72, entries=4096)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_ = dso_local global %"hash(key=8, value=72, entries=4096)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__extra_cpus = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__zeros = dso_local constant [72 x i8] zeroinitializer, section ".rodata", align 8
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
  %6 = mul i64 %5, 64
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
define internal i64 @add_deviation(i64 %0, i64 %1) #0 {
entry:
  br label %body

body:                                             ; preds = %entry
  %2 = inttoptr i64 %0 to ptr
  %3 = load volatile i64, ptr %2, align 8
  %4 = icmp eq i64 %3, 0
  br i1 %4, label %then, label %done

then:                                             ; preds = %body
  %5 = or i64 %1, 1
  %6 = inttoptr i64 %0 to ptr
  %7 = cmpxchg ptr %6, i64 0, i64 %5 seq_cst seq_cst, align 8
  %8 = extractvalue { i64, i1 } %7, 0
  br label %done

done:                                             ; preds = %then, %body
  %9 = inttoptr i64 %0 to ptr
  %10 = load volatile i64, ptr %9, align 8
  %11 = icmp ult i64 %1, %10
  %12 = sub i64 %10, %1
  %13 = sub i64 %1, %10
  %14 = select i1 %11, i64 %12, i64 %13
  br i1 %11, label %then1, label %else

then1:                                            ; preds = %done
  %15 = inttoptr i64 %0 to ptr
  %16 = getelementptr i8, ptr %15, i64 32
  %17 = atomicrmw add ptr %16, i64 %14 seq_cst, align 8
  %18 = add i64 %17, %14
  %19 = icmp ult i64 %18, %14
  br i1 %19, label %then2, label %done3

then2:                                            ; preds = %then1
  %20 = inttoptr i64 %0 to ptr
  %21 = getelementptr i8, ptr %20, i64 40
  %22 = zext i1 %19 to i64
  %23 = atomicrmw add ptr %21, i64 %22 seq_cst, align 8
  br label %done3

done3:                                            ; preds = %then2, %then1
  br label %done6

else:                                             ; preds = %done
  %24 = inttoptr i64 %0 to ptr
  %25 = getelementptr i8, ptr %24, i64 16
  %26 = atomicrmw add ptr %25, i64 %14 seq_cst, align 8
  %27 = add i64 %26, %14
  %28 = icmp ult i64 %27, %14
  br i1 %28, label %then4, label %done5

then4:                                            ; preds = %else
  %29 = inttoptr i64 %0 to ptr
  %30 = getelementptr i8, ptr %29, i64 24
  %31 = zext i1 %28 to i64
  %32 = atomicrmw add ptr %30, i64 %31 seq_cst, align 8
  br label %done5

done5:                                            ; preds = %then4, %else
  br label %done6

done6:                                            ; preds = %done5, %done3
  %33 = mul i64 %14, %14
  %34 = lshr i64 %14, 32
  %35 = and i64 %14, 4294967295
  %36 = mul i64 %35, %35
  %37 = lshr i64 %36, 33
  %38 = mul i64 %34, %35
  %39 = add i64 %38, %37
  %40 = lshr i64 %39, 31
  %41 = mul i64 %34, %34
  %42 = add i64 %41, %40
  %43 = inttoptr i64 %0 to ptr
  %44 = getelementptr i8, ptr %43, i64 48
  %45 = atomicrmw add ptr %44, i64 %33 seq_cst, align 8
  %46 = add i64 %45, %33
  %47 = icmp ult i64 %46, %33
  %48 = zext i1 %47 to i64
  %49 = add i64 %42, %48
  %50 = icmp ne i64 %49, 0
  br i1 %50, label %then7, label %done10

then7:                                            ; preds = %done6
  %51 = inttoptr i64 %0 to ptr
  %52 = getelementptr i8, ptr %51, i64 56
  %53 = atomicrmw add ptr %52, i64 %49 seq_cst, align 8
  %54 = add i64 %53, %49
  %55 = icmp ult i64 %54, %49
  br i1 %55, label %then8, label %done9

then8:                                            ; preds = %then7
  %56 = inttoptr i64 %0 to ptr
  %57 = getelementptr i8, ptr %56, i64 64
  %58 = zext i1 %55 to i64
  %59 = atomicrmw add ptr %57, i64 %58 seq_cst, align 8
  br label %done9

done9:                                            ; preds = %then8, %then7
  br label %done10

done10:                                           ; preds = %done9, %done6
  %60 = inttoptr i64 %0 to ptr
  %61 = getelementptr i8, ptr %60, i64 8
  %62 = atomicrmw add ptr %61, i64 1 seq_cst, align 8
  br label %exit

exit:                                             ; preds = %done10
  ret i64 0
}

; Function Attrs: nounwind
define dso_local i64 @kprobe_vfs_read_1(ptr %ctx) #0 section "kprobe" {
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
  %2 = getelementptr i8, ptr %ctx, i64 96
  %3 = load volatile i64, ptr %2, align 8
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)()
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id
  %4 = add i64 %cpu, 1
  %5 = call i64 asm sideeffect "", "=r,0"(i64 %4)
  %6 = shl i64 %5, 48
  %"@_key" = getelementptr i8, ptr %stack, i64 0
  store i64 %6, ptr %"@_key", align 8
  %"@_key3" = getelementptr i8, ptr %stack, i64 0
  %7 = ptrtoint ptr %"@_key3" to i64
  %8 = call i64 @row_of_AT_(i64 %7, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %9 = icmp ne i64 %8, 0
  br i1 %9, label %then1, label %done2

then1:                                            ; preds = %done
  %"@_key4" = getelementptr i8, ptr %stack, i64 6
  %10 = load i16, ptr %"@_key4", align 2
  %11 = zext i16 %10 to i64
  %12 = icmp eq i64 %11, 0
  %13 = call i64 @add_deviation(i64 %8, i64 %3)
  br label %done2

done2:                                            ; preds = %then1, %done
  br label %exit

exit:                                             ; preds = %done2, %then
  ret i64 0
}

attributes #0 = { nounwind }
