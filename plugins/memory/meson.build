sources = files('memory.c', 'place.c', 'schedule.c')
