/* An intrusive doubly linked list. All zeros is the empty list. */
#pragma once

#include <stddef.h>

/* Embed it as the first member, so that a link converts to its owner by a cast. */
struct link {
    struct link *next;
    struct link *previous;
};

struct list {
    struct link *first;
    struct link *last;
};

static inline void list_append(struct list *list, struct link *link)
{
    link->next = NULL;
    link->previous = list->last;
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void list_prepend(struct list *list, struct link *link)
{
    link->previous = NULL;
    link->next = list->first;
    *(list->first ? &list->first->previous : &list->last) = link;
    list->first = link;
}

static inline void list_insert_after(struct list *list, struct link *place, struct link *link)
{
    link->previous = place;
    link->next = place->next;
    *(place->next ? &place->next->previous : &list->last) = link;
    place->next = link;
}

static inline void list_remove(struct list *list, struct link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}
