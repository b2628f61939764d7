gprd_layer(model)
target_link_libraries(gprd_model PUBLIC gprd_gp gprd_table)
