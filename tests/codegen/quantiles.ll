; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"hash(key=8, value=512, entries=16384)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8
@AT_ = dso_local global %"hash(key=8, value=512, entries=16384)" zeroinitializer, section ".maps", align 8
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8
@__bt__extra_cpus = dso_local externally_initialized constant [8 x i8] zeroinitializer, section ".rodata", align 8
@__bt__zeros = dso_local constant [512 x i8] zeroinitializer, section ".rodata", align 8
@__bt__event_loss_counter = dso_local externally_initialized global [32 x i8] zeroinitializer, section ".data.event_loss_counter", align 8
@__bt__bit_lengths = dso_local constant [256 x i8] c"\00\01\02\02\03\03\03\03\04\04\04\04\04\04\04\04\05\05\05\05\05\05\05\05\05\05\05\05\05\05\05\05\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\06\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\07\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08\08", section ".rodata", align 8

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
  %6 = mul i64 %5, 256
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
  %map_lookup_elem10 = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %12 = icmp ne ptr %map_lookup_elem10, null
  br i1 %12, label %then2, label %done3

then2:                                            ; preds = %else
  %13 = ptrtoint ptr %map_lookup_elem10 to i64
  br label %exit

done3:                                            ; preds = %else
  br label %done4

done4:                                            ; preds = %done3, %then1
  %map_update_elem = call i64 inttoptr (i64 2 to ptr)(ptr @AT_, i64 %0, ptr @__bt__zeros, i64 1)
  %map_lookup_elem11 = call ptr inttoptr (i64 1 to ptr)(ptr @AT_, i64 %0)
  %14 = icmp ne ptr %map_lookup_elem11, null
  br i1 %14, label %then5, label %done6

then5:                                            ; preds = %done4
  %15 = ptrtoint ptr %map_lookup_elem11 to i64
  br label %exit

done6:                                            ; preds = %done4
  %16 = trunc i64 %map_update_elem to i32
  %17 = sext i32 %16 to i64
  %18 = icmp eq i64 %17, -7
  br i1 %18, label %then7, label %else8

then7:                                            ; preds = %done6
  %19 = inttoptr i64 %1 to ptr
  %20 = atomicrmw add ptr %19, i64 1 seq_cst, align 8
  br label %done9

else8:                                            ; preds = %done6
  %21 = inttoptr i64 %1 to ptr
  %22 = getelementptr i8, ptr %21, i64 8
  %23 = atomicrmw add ptr %22, i64 1 seq_cst, align 8
  br label %done9

done9:                                            ; preds = %else8, %then7
  br label %exit

exit:                                             ; preds = %done9, %then5, %then2, %then
  %result = phi i64 [ %3, %then ], [ %13, %then2 ], [ %15, %then5 ], [ 0, %done9 ]
  ret i64 %result
}

; Function Attrs: nounwind
define internal i64 @raise(i64 %0, i64 %1, i64 %2) #0 {
entry:
  %turn = alloca i64, align 8
  br label %body

body:                                             ; preds = %entry
  store i64 0, ptr %turn, align 8
  br label %repeat

repeat:                                           ; preds = %done2, %body
  %3 = load i64, ptr %turn, align 8
  %4 = call i64 asm sideeffect "", "=r,0"(i64 %3)
  %5 = inttoptr i64 %0 to ptr
  %6 = load volatile i64, ptr %5, align 8
  %7 = icmp ule i64 %1, %6
  br i1 %7, label %then, label %done

then:                                             ; preds = %repeat
  br label %exit

done:                                             ; preds = %repeat
  %8 = inttoptr i64 %0 to ptr
  %9 = cmpxchg ptr %8, i64 %6, i64 %1 seq_cst seq_cst, align 8
  %10 = extractvalue { i64, i1 } %9, 0
  %11 = icmp eq i64 %10, %6
  br i1 %11, label %then1, label %done2

then1:                                            ; preds = %done
  br label %exit

done2:                                            ; preds = %done
  %12 = add i64 %4, 1
  store i64 %12, ptr %turn, align 8
  %13 = icmp ult i64 %12, 32
  br i1 %13, label %repeat, label %done3

done3:                                            ; preds = %done2
  %14 = inttoptr i64 %2 to ptr
  %15 = atomicrmw add ptr %14, i64 1 seq_cst, align 8
  br label %exit

exit:                                             ; preds = %done3, %then1, %then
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
  %5 = shl i64 %4, 48
  %"@_key" = getelementptr i8, ptr %stack, i64 0
  store i64 %5, ptr %"@_key", align 8
  %"@_key5" = getelementptr i8, ptr %stack, i64 0
  %6 = ptrtoint ptr %"@_key5" to i64
  %7 = call i64 @row_of_AT_(i64 %6, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %8 = icmp ne i64 %7, 0
  br i1 %8, label %then1, label %done4

then1:                                            ; preds = %done
  %9 = xor i64 %3, -1
  %10 = inttoptr i64 %7 to ptr
  %11 = getelementptr i8, ptr %10, i64 8
  %12 = ptrtoint ptr %11 to i64
  %13 = call i64 @raise(i64 %12, i64 %9, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16) to i64))
  %14 = inttoptr i64 %7 to ptr
  %15 = getelementptr i8, ptr %14, i64 16
  %16 = ptrtoint ptr %15 to i64
  %17 = call i64 @raise(i64 %16, i64 %3, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16) to i64))
  %18 = inttoptr i64 %7 to ptr
  %19 = atomicrmw add ptr %18, i64 %3 seq_cst, align 8
  %20 = ashr i64 %3, 63
  %21 = xor i64 %3, %20
  %22 = or i64 %21, 64
  %23 = sub i64 4294967295, %22
  %24 = ashr i64 %23, 63
  %25 = and i64 %24, 32
  %26 = lshr i64 %22, %25
  %27 = sub i64 65535, %26
  %28 = ashr i64 %27, 63
  %29 = and i64 %28, 16
  %30 = lshr i64 %26, %29
  %31 = or i64 %25, %29
  %32 = sub i64 255, %30
  %33 = ashr i64 %32, 63
  %34 = and i64 %33, 8
  %35 = lshr i64 %30, %34
  %36 = or i64 %31, %34
  %37 = call i64 asm sideeffect "", "=r,0"(i64 %35)
  %38 = and i64 %37, 255
  %39 = getelementptr i8, ptr @__bt__bit_lengths, i64 %38
  %40 = load volatile i8, ptr %39, align 1
  %41 = zext i8 %40 to i64
  %42 = add i64 %36, %41
  %43 = sub i64 %42, 7
  %44 = shl i64 %43, 6
  %45 = and i64 %43, 63
  %46 = lshr i64 %21, %45
  %47 = add i64 %44, %46
  %48 = add i64 %47, 1
  %49 = and i64 %20, 3713
  %50 = add i64 %48, %49
  %51 = lshr i64 %50, 6
  %52 = add i64 %51, 1
  %"@_key6" = getelementptr i8, ptr %stack, i64 4
  %53 = trunc i64 %52 to i16
  store i16 %53, ptr %"@_key6", align 2
  %"@_key7" = getelementptr i8, ptr %stack, i64 0
  %54 = ptrtoint ptr %"@_key7" to i64
  %55 = call i64 @row_of_AT_(i64 %54, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %56 = icmp ne i64 %55, 0
  br i1 %56, label %then2, label %done3

then2:                                            ; preds = %then1
  %57 = call i64 asm sideeffect "", "=r,0"(i64 %50)
  %58 = and i64 %57, 63
  %59 = shl i64 %58, 3
  %60 = add i64 %55, %59
  %61 = inttoptr i64 %60 to ptr
  %62 = atomicrmw add ptr %61, i64 1 seq_cst, align 8
  br label %done3

done3:                                            ; preds = %then2, %then1
  br label %done4

done4:                                            ; preds = %done3, %done
  br label %exit

exit:                                             ; preds = %done4, %then
  ret i64 0
}

attributes #0 = { nounwind }
