#include "names.h"

#include <elfutils/libdwfl.h>
#include <err.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *must(void *allocated)
{
    if (!allocated)
        errx(EXIT_FAILURE, "no memory for the names of the profile");
    return allocated;
}

static int order_of(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_process_and_time(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    return a->pid != b->pid ? order_of(a->pid, b->pid) : order_of(a->time, b->time);
}

// The rings are read in no particular order, so only the times say which mapping a sample was in.
static const struct mapping *mapping_of(const struct profile *profile, struct mapping when,
                                        uint64_t address)
{
    size_t earlier = 0;
    for (size_t later = profile->mapping_count; earlier < later;) {
        size_t middle = (earlier + later) / 2;
        if (by_process_and_time(&profile->mappings[middle], &when) <= 0)
            earlier = middle + 1;
        else
            later = middle;
    }
    while (earlier > 0 && profile->mappings[--earlier].pid == when.pid) {
        const struct mapping *it = &profile->mappings[earlier];
        if (!it->path)
            return mapping_of(profile, (struct mapping){it->parent, .time = it->time - 1}, address);
        if (address - it->start < it->length)
            return it;
    }
    return NULL;
}

// A file is opened once, and each place in it is looked up once.
struct known {
    const char *path;
    uint64_t offset; // WHOLE_FILE for the entry that has the file's symbols
    char *name;
    Dwfl *session;
    Dwfl_Module *symbols;
};
#define WHOLE_FILE UINT64_MAX

static int by_place(const void *left, const void *right)
{
    const struct known *a = left, *b = right;
    return a->offset != b->offset ? order_of(a->offset, b->offset) : strcmp(a->path, b->path);
}

static void forget(void *entry)
{
    struct known *known = entry;
    dwfl_end(known->session);
    free(known->name);
    free(known);
}

static const char *symbol_at(Dwfl_Module *symbols, uint64_t offset)
{
    GElf_Addr bias;
    GElf_Phdr part;
    Elf *file = symbols ? dwfl_module_getelf(symbols, &bias) : NULL;
    for (int i = 0; file && gelf_getphdr(file, i, &part); i++)
        if (part.p_type == PT_LOAD && offset - part.p_offset < part.p_filesz)
            return dwfl_module_addrname(symbols, bias + part.p_vaddr + offset - part.p_offset);
    return NULL;
}

static const struct known *look_up(void **tree, const char *path, uint64_t offset)
{
    // It finds the symbols of a stripped library only on this machine, and asks no server.
    static const Dwfl_Callbacks local_files = {.find_debuginfo = dwfl_build_id_find_debuginfo};
    struct known **found = tfind(&(struct known){path, offset}, tree, by_place);
    if (found)
        return *found;
    struct known *known = must(malloc(sizeof *known));
    *known = (struct known){path, offset};
    if (offset == WHOLE_FILE) {
        known->session = must(dwfl_begin(&local_files));
        if (path[0] == '/')
            known->symbols = dwfl_report_elf(known->session, path, path, -1, 0, true);
        if (asprintf(&known->name, path[0] == '[' ? "%s" : "[%s]", basename(path)) < 0)
            must(NULL);
    } else {
        const struct known *file = look_up(tree, path, WHOLE_FILE);
        const char *symbol = symbol_at(file->symbols, offset);
        // Without its version, as in read@GLIBC_2.2.5.
        known->name = must(symbol ? strndup(symbol, strcspn(symbol, "@")) : strdup(file->name));
    }
    for (char *at = known->name; (at = strpbrk(at, ";\t\n\033"));) // which would end the name
        *at = '?';
    must(tsearch(known, tree, by_place));
    return known;
}

static const char *name_of(const struct profile *profile, void **tree, const struct sample *sample,
                           size_t frame)
{
    uint64_t address = sample->addresses[frame];
    const struct mapping *in =
        mapping_of(profile, (struct mapping){sample->pid, .time = sample->time}, address);
    return in ? look_up(tree, in->path, address - in->start + in->offset)->name : "[unknown]";
}

static char *text_of(const struct profile *profile, void **tree, const struct sample *sample,
                     enum counting counting)
{
    if (sample->in_kernel && sample->depth == 0) // nobody knows under which function
        return must(strdup("[kernel]"));
    char *text;
    size_t size;
    FILE *stream = must(open_memstream(&text, &size));
    if (counting == BY_FUNCTION && sample->in_kernel)
        fputs("[kernel] under ", stream);
    for (size_t outer = counting == BY_STACK ? sample->depth : 0; outer > 1; outer--)
        fprintf(stream, "%s;", name_of(profile, tree, sample, outer - 1));
    fputs(name_of(profile, tree, sample, 0), stream);
    if (counting == BY_STACK && sample->in_kernel)
        fputs(";[kernel]", stream);
    return must(fclose(stream) == 0 ? text : NULL);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct count *)left)->name, ((const struct count *)right)->name);
}

static int by_samples(const void *left, const void *right)
{
    const struct count *a = left, *b = right;
    return a->samples != b->samples ? order_of(b->samples, a->samples) : by_name(a, b);
}

struct count *count_samples(struct profile *profile, enum counting counting)
{
    if (profile->mapping_count > 0)
        qsort(profile->mappings, profile->mapping_count, sizeof(struct mapping),
              by_process_and_time);
    struct count *counts = must(calloc(profile->sample_count + 1, sizeof *counts));
    void *places = NULL, *names = NULL;
    size_t distinct = 0;
    for (size_t i = 0; i < profile->sample_count; i++) {
        struct count *next = &counts[distinct];
        next->name = text_of(profile, &places, &profile->samples[i], counting);
        struct count *first = *(struct count **)must(tsearch(next, &names, by_name));
        first->samples++;
        if (first == next)
            distinct++;
        else
            free(next->name);
    }
    counts[distinct].name = NULL;
    while (names)
        tdelete(*(struct count **)names, &names, by_name);
    tdestroy(places, forget);
    qsort(counts, distinct, sizeof *counts, by_samples);
    return counts;
}

void counts_free(struct count *counts)
{
    for (struct count *count = counts; count->name; count++)
        free(count->name);
    free(counts);
}
