sonde_unit_tests(golden_ir sonde_sema sonde_codegen sonde_test_support)

# ctest lists the tests again only after a link.
file(GLOB scripts CONFIGURE_DEPENDS *.bt)
set_property(TARGET golden_ir_tests PROPERTY LINK_DEPENDS ${scripts})
target_compile_definitions(golden_ir_tests PRIVATE GOLDEN_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

add_custom_target(update-golden-ir COMMAND ${CMAKE_COMMAND} -E env SONDE_UPDATE=1 $<TARGET_FILE:golden_ir_tests>
                                           --gtest_brief=1)
