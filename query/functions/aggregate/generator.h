/* Every resolved generator has one argument, an array or a map, and gives a row for each element. */
#pragma once

/* The bits of the call's variant. */
enum {
    TARN_GENERATES_POSITION = 1, /* the first column is the element's place, from 0 */
    TARN_GENERATES_FIELDS = 2,   /* the elements are structs, and each field is a column */
    TARN_GENERATES_OUTER = 4,    /* a row of nulls stands for no elements */
};
