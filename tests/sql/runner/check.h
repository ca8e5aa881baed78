/* Runs one record and compares the outcome with what it expects. */
#pragma once

#include "script.h"
#include "tarn/tarn.h"

/* If they differ, writes how to `report` and returns false. */
bool check_record(tarn_session *session, record *test, FILE *report);
