#pragma once

#include "tailrace/data_frame.h"
#include "tailrace/data_type.h"
#include "tailrace/error.h"
#include "tailrace/expression.h"
#include "tailrace/log.h"
#include "tailrace/odps.h"
#include "tailrace/options.h"
#include "tailrace/readers.h"
#include "tailrace/result_stream.h"
#include "tailrace/value.h"
#include "tailrace/write_job.h"
#include "tailrace/writers.h"
