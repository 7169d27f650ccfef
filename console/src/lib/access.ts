/* What the signed-in user may see and do. The server enforces it; this only hides what would fail. */

import { computed } from "@preact/signals";
import { path, type Role, session } from "./api";
import { remembered } from "./preferences";

export const ALL_TENANTS = "*";
export const ROLES: Role[] = ["viewer", "operator", "admin"];

export const chosenTenant = remembered<string>(sessionStorage, "tenant", ALL_TENANTS);

/** The tenant that lists are about, or ALL_TENANTS. */
export const scope = computed(() => session.value?.tenant ?? chosenTenant.value);

export const isLimited = computed(() => Boolean(session.value?.tenant));

export function may(role: Role): boolean {
  return !!session.value && ROLES.indexOf(session.value.role) >= ROLES.indexOf(role);
}

/** Where something new goes unless the user names another tenant. */
export function homeTenant(): string {
  return scope.value === ALL_TENANTS ? "default" : scope.value;
}

/** null is for the definitions that belong to no tenant. */
export function tenantRoute(tenant: string | null | undefined = scope.value): string {
  return path`/tenants/${tenant ?? session.value?.tenant ?? "~"}`;
}
