#pragma once

#include "tests/schema/json_schema.h"

// The schemas of the configuration's values, each as strict as the code that reads it. A test compares the two.
namespace assay::schema {

Value Texts();
Value HostPath();
Value HostPathOrNone();
Value AbsolutePaths();
Value SearchPaths();
Value RuntimeSocket();
Value LabelMap();
Value TaintKeyOrNone();
Value InstanceName();
Value NfdInstanceName();
Value CpuList();
Value SharedCoreCount();
Value CoreOfferForm();
Value CoreIsolationLevel();

Value RescanInterval();
Value GracePeriod();
Value HealthPeriod();
Value Xids();
Value NvmlTimeout();
Value RuntimeTimeout();

Value IncludePatterns();
// Without bare keys, which match only where `autoDefaultNs` is false.
Value IncludePatternsOfWholeKeys();
Value DeviceOffers();
Value DeviceShares();
Value MigStrategies();
Value DeclaredDevices();
Value HandlerOverrides();
Value RuntimeClasses();
Value NfdMaster();
Value NfdWorker();
Value ExcludedResources();
Value Pools();

}  // namespace assay::schema
