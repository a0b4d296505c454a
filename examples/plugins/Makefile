# Builds each source in this folder into a plugin, against the Plait that is on the PATH.
PLAIT ?= plait
CFLAGS ?= -O2 -Wall
CXXFLAGS ?= -O2 -Wall
FLAGS := $(shell $(PLAIT) config --cflags --libs)

all: $(addsuffix .so,$(basename $(wildcard *.c *.cc)))

%.so: %.c
	$(CC) $(CFLAGS) -shared $< $(FLAGS) -o $@

%.so: %.cc
	$(CXX) $(CXXFLAGS) -shared $< $(FLAGS) -o $@
