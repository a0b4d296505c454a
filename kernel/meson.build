libplait = declare_dependency()
