; ModuleID = 'sonde'
source_filename = "sonde"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "bpfel"

%"ringbuf(key=0, value=0, entries=262144)" = type { [5 x ptr] }
%"array(key=4, value=64, entries=1, flags=0x400)" = type { [5 x ptr] }

@LICENSE = dso_local global [4 x i8] c"GPL\00", section "license", align 8
@ringbuf = dso_local global %"ringbuf(key=0, value=0, entries=262144)" zeroinitializer, section ".maps", align 8, !dbg !0
@direct = dso_local global %"array(key=4, value=64, entries=1, flags=0x400)" zeroinitializer, section ".maps", align 8, !dbg !5
@__bt__max_cpu_id = dso_local externally_initialized constant i64 0, section ".rodata", align 8, !dbg !35
@__bt__state = dso_local externally_initialized global [88 x i8] zeroinitializer, section ".data.state", align 8, !dbg !38
@__bt__event_loss_counter = dso_local externally_initialized global [8 x i8] zeroinitializer, section ".data.event_loss_counter", align 8, !dbg !44

; Function Attrs: nounwind
define dso_local i64 @begin_1(ptr %ctx) #0 section "raw_tp" !dbg !69 {
entry:
  %stack = alloca [8 x i8], align 8
  br label %body, !dbg !72

body:                                             ; preds = %entry
  %get_smp_processor_id = call i64 inttoptr (i64 8 to ptr)(), !dbg !73
  %max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id, align 8, !dbg !73
  %cpu = and i64 %get_smp_processor_id, %max_cpu_id, !dbg !73
  %cpu1 = getelementptr i8, ptr %stack, i64 0, !dbg !73
  store i64 %cpu, ptr %cpu1, align 8, !dbg !73
  %cpu2 = getelementptr i8, ptr %stack, i64 0, !dbg !73
  %map_lookup_elem = call ptr inttoptr (i64 1 to ptr)(ptr @direct, ptr %cpu2), !dbg !73
  %0 = icmp ne ptr %map_lookup_elem, null, !dbg !73
  br i1 %0, label %then, label %done, !dbg !73

then:                                             ; preds = %body
  %1 = atomicrmw add ptr %map_lookup_elem, i64 1 seq_cst, align 8, !dbg !73
  br label %done, !dbg !73

done:                                             ; preds = %then, %body
  br label %exit, !dbg !73

exit:                                             ; preds = %done
  ret i64 0, !dbg !73
}

attributes #0 = { nounwind }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!68}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "ringbuf", scope: !2, file: !3, type: !49, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C, file: !3, producer: "sonde", isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, globals: !4, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "script", directory: "/", source: "location 1\0Alocation 2\0A")
!4 = !{!0, !5, !35, !38, !44}
!5 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
!6 = distinct !DIGlobalVariable(name: "direct", scope: !2, file: !3, type: !7, isLocal: false, isDefinition: true)
!7 = !DICompositeType(tag: DW_TAG_structure_type, scope: !3, file: !3, size: 320, elements: !8)
!8 = !{!9, !15, !20, !25, !30}
!9 = !DIDerivedType(tag: DW_TAG_member, name: "type", scope: !3, file: !3, baseType: !10, size: 64)
!10 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !11, size: 64)
!11 = !DICompositeType(tag: DW_TAG_array_type, baseType: !12, size: 64, elements: !13)
!12 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!13 = !{!14}
!14 = !DISubrange(count: 2, lowerBound: 0)
!15 = !DIDerivedType(tag: DW_TAG_member, name: "max_entries", scope: !3, file: !3, baseType: !16, size: 64, offset: 64)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !17, size: 64)
!17 = !DICompositeType(tag: DW_TAG_array_type, baseType: !12, size: 32, elements: !18)
!18 = !{!19}
!19 = !DISubrange(count: 1, lowerBound: 0)
!20 = !DIDerivedType(tag: DW_TAG_member, name: "map_flags", scope: !3, file: !3, baseType: !21, size: 64, offset: 128)
!21 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !22, size: 64)
!22 = !DICompositeType(tag: DW_TAG_array_type, baseType: !12, size: 32768, elements: !23)
!23 = !{!24}
!24 = !DISubrange(count: 1024, lowerBound: 0)
!25 = !DIDerivedType(tag: DW_TAG_member, name: "key_size", scope: !3, file: !3, baseType: !26, size: 64, offset: 192)
!26 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !27, size: 64)
!27 = !DICompositeType(tag: DW_TAG_array_type, baseType: !12, size: 128, elements: !28)
!28 = !{!29}
!29 = !DISubrange(count: 4, lowerBound: 0)
!30 = !DIDerivedType(tag: DW_TAG_member, name: "value_size", scope: !3, file: !3, baseType: !31, size: 64, offset: 256)
!31 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !32, size: 64)
!32 = !DICompositeType(tag: DW_TAG_array_type, baseType: !12, size: 2048, elements: !33)
!33 = !{!34}
!34 = !DISubrange(count: 64, lowerBound: 0)
!35 = !DIGlobalVariableExpression(var: !36, expr: !DIExpression())
!36 = distinct !DIGlobalVariable(name: "__bt__max_cpu_id", scope: !2, file: !3, type: !37, isLocal: false, isDefinition: true)
!37 = !DIBasicType(name: "unsigned long", size: 64, encoding: DW_ATE_unsigned)
!38 = !DIGlobalVariableExpression(var: !39, expr: !DIExpression())
!39 = distinct !DIGlobalVariable(name: "__bt__state", scope: !2, file: !3, type: !40, isLocal: false, isDefinition: true)
!40 = !DICompositeType(tag: DW_TAG_array_type, baseType: !41, size: 704, elements: !42)
!41 = !DIBasicType(name: "unsigned char", size: 8, encoding: DW_ATE_unsigned)
!42 = !{!43}
!43 = !DISubrange(count: 88, lowerBound: 0)
!44 = !DIGlobalVariableExpression(var: !45, expr: !DIExpression())
!45 = distinct !DIGlobalVariable(name: "__bt__event_loss_counter", scope: !2, file: !3, type: !46, isLocal: false, isDefinition: true)
!46 = !DICompositeType(tag: DW_TAG_array_type, baseType: !41, size: 64, elements: !47)
!47 = !{!48}
!48 = !DISubrange(count: 8, lowerBound: 0)
!49 = !DICompositeType(tag: DW_TAG_structure_type, scope: !3, file: !3, size: 320, elements: !50)
!50 = !{!51, !56, !61, !66, !67}
!51 = !DIDerivedType(tag: DW_TAG_member, name: "type", scope: !3, file: !3, baseType: !52, size: 64)
!52 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !53, size: 64)
!53 = !DICompositeType(tag: DW_TAG_array_type, baseType: !12, size: 864, elements: !54)
!54 = !{!55}
!55 = !DISubrange(count: 27, lowerBound: 0)
!56 = !DIDerivedType(tag: DW_TAG_member, name: "max_entries", scope: !3, file: !3, baseType: !57, size: 64, offset: 64)
!57 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !58, size: 64)
!58 = !DICompositeType(tag: DW_TAG_array_type, baseType: !12, size: 8388608, elements: !59)
!59 = !{!60}
!60 = !DISubrange(count: 262144, lowerBound: 0)
!61 = !DIDerivedType(tag: DW_TAG_member, name: "map_flags", scope: !3, file: !3, baseType: !62, size: 64, offset: 128)
!62 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !63, size: 64)
!63 = !DICompositeType(tag: DW_TAG_array_type, baseType: !12, elements: !64)
!64 = !{!65}
!65 = !DISubrange(count: 0, lowerBound: 0)
!66 = !DIDerivedType(tag: DW_TAG_member, name: "key_size", scope: !3, file: !3, baseType: !62, size: 64, offset: 192)
!67 = !DIDerivedType(tag: DW_TAG_member, name: "value_size", scope: !3, file: !3, baseType: !62, size: 64, offset: 256)
!68 = !{i32 2, !"Debug Info Version", i32 3}
!69 = distinct !DISubprogram(name: "begin_1", scope: !3, file: !3, type: !70, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2)
!70 = !DISubroutineType(types: !71)
!71 = !{!12}
!72 = !DILocation(line: 0, scope: !69)
!73 = !DILocation(line: 2, scope: !69)
