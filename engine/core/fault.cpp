#include "engine/core/fault.h"

namespace wireproof {

std::string Fault::label() const {
  if (is_restart()) return restart_capability(restart_kind) + " of " + device->name;
  return link->name + (kind == LinkFault::down ? " down" : " black-holed");
}

void Fault::require(const FaultInjector& injector) const {
  if (is_restart()) {
    injector.require_restart(*device, restart_kind);
  } else {
    injector.require(kind, *link);
  }
}

void Fault::rehearse(FaultInjector& injector) const {
  if (is_restart()) {
    injector.restart(*device, restart_kind);
  } else {
    injector.apply(kind, *link);
    injector.undo(kind, *link);
  }
}

}  // namespace wireproof
