gprd_layer(plot)
target_link_libraries(gprd_plot PUBLIC gprd_model)
