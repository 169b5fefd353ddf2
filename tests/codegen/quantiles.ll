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
  %5 = call i64 asm sideeffect "", "=r,0"(i64 %4)
  %6 = shl i64 %5, 48
  %"@_key" = getelementptr i8, ptr %stack, i64 0
  store i64 %6, ptr %"@_key", align 8
  %"@_key7" = getelementptr i8, ptr %stack, i64 0
  %7 = ptrtoint ptr %"@_key7" to i64
  %8 = call i64 @row_of_AT_(i64 %7, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %9 = icmp ne i64 %8, 0
  br i1 %9, label %then1, label %done6

then1:                                            ; preds = %done
  %"@_key8" = getelementptr i8, ptr %stack, i64 6
  %10 = load i16, ptr %"@_key8", align 2
  %11 = zext i16 %10 to i64
  %12 = icmp eq i64 %11, 0
  %13 = xor i64 %3, -1
  %14 = inttoptr i64 %8 to ptr
  %15 = getelementptr i8, ptr %14, i64 8
  %16 = ptrtoint ptr %15 to i64
  %17 = call i64 @raise(i64 %16, i64 %13, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16) to i64))
  %18 = inttoptr i64 %8 to ptr
  %19 = getelementptr i8, ptr %18, i64 16
  %20 = ptrtoint ptr %19 to i64
  %21 = call i64 @raise(i64 %20, i64 %3, i64 ptrtoint (ptr getelementptr (i8, ptr @__bt__event_loss_counter, i64 16) to i64))
  br i1 %12, label %then2, label %else

then2:                                            ; preds = %then1
  %22 = inttoptr i64 %8 to ptr
  %23 = atomicrmw add ptr %22, i64 %3 seq_cst, align 8
  br label %done3

else:                                             ; preds = %then1
  %24 = inttoptr i64 %8 to ptr
  %25 = load volatile i64, ptr %24, align 8
  %26 = add i64 %25, %3
  %27 = inttoptr i64 %8 to ptr
  store volatile i64 %26, ptr %27, align 8
  br label %done3

done3:                                            ; preds = %else, %then2
  %28 = ashr i64 %3, 63
  %29 = xor i64 %3, %28
  %30 = or i64 %29, 64
  %31 = sub i64 4294967295, %30
  %32 = ashr i64 %31, 63
  %33 = and i64 %32, 32
  %34 = lshr i64 %30, %33
  %35 = sub i64 65535, %34
  %36 = ashr i64 %35, 63
  %37 = and i64 %36, 16
  %38 = lshr i64 %34, %37
  %39 = or i64 %33, %37
  %40 = sub i64 255, %38
  %41 = ashr i64 %40, 63
  %42 = and i64 %41, 8
  %43 = lshr i64 %38, %42
  %44 = or i64 %39, %42
  %45 = call i64 asm sideeffect "", "=r,0"(i64 %43)
  %46 = and i64 %45, 255
  %47 = getelementptr i8, ptr @__bt__bit_lengths, i64 %46
  %48 = load volatile i8, ptr %47, align 1
  %49 = zext i8 %48 to i64
  %50 = add i64 %44, %49
  %51 = sub i64 %50, 7
  %52 = shl i64 %51, 6
  %53 = and i64 %51, 63
  %54 = lshr i64 %29, %53
  %55 = add i64 %52, %54
  %56 = add i64 %55, 1
  %57 = and i64 %28, 3713
  %58 = add i64 %56, %57
  %59 = lshr i64 %58, 6
  %60 = add i64 %59, 1
  %"@_key9" = getelementptr i8, ptr %stack, i64 4
  %61 = trunc i64 %60 to i16
  store i16 %61, ptr %"@_key9", align 2
  %"@_key10" = getelementptr i8, ptr %stack, i64 0
  %62 = ptrtoint ptr %"@_key10" to i64
  %63 = call i64 @row_of_AT_(i64 %62, i64 ptrtoint (ptr @__bt__event_loss_counter to i64))
  %64 = icmp ne i64 %63, 0
  br i1 %64, label %then4, label %done5

then4:                                            ; preds = %done3
  %65 = call i64 asm sideeffect "", "=r,0"(i64 %58)
  %66 = and i64 %65, 63
  %67 = shl i64 %66, 3
  %68 = add i64 %63, %67
  %69 = inttoptr i64 %68 to ptr
  %70 = atomicrmw add ptr %69, i64 1 seq_cst, align 8
  br label %done5

done5:                                            ; preds = %then4, %done3
  br label %done6

done6:                                            ; preds = %done5, %done
  br label %exit

exit:                                             ; preds = %done6, %then
  ret i64 0
}

attributes #0 = { nounwind }
