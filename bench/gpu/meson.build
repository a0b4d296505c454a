executable('bandwidth', 'bandwidth.c', dependencies: [sdk, libplait, tools])
