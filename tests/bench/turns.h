/* What turns.c shares with the clock that it preloads. */
#pragma once
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Names a file that holds the nanoseconds for which this command has been stopped. */
#define STOPPED_VARIABLE "TURNS_STOPPED"
#define SECOND 1000000000LL

static inline _Atomic int64_t *map_stopped(const char *path) {
    int file = open(path, O_RDWR | O_CREAT, 0600);
    void *word = ftruncate(file, sizeof(int64_t)) ? MAP_FAILED : mmap(NULL, sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (word == MAP_FAILED) {
        perror(path);
        exit(1);
    }
    close(file);
    return word;
}
