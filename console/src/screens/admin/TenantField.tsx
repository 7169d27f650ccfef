import { t } from "../../i18n/translate";
import { ALL_TENANTS, homeTenant, isLimited, scope } from "../../lib/access";
import { useQuery } from "../../lib/query";
import { type Options, SelectField } from "../../ui/Form";

/** `extra` are offered even if they hold nothing yet. */
function useTenantOptions(...extra: string[]): Options {
  const known = useQuery<{ name: string }>("/tenants").reply?.items.map(({ name }) => name) ?? [];
  const names = isLimited.value ? [scope.value] : [...new Set([...extra, ...known])].sort();
  return names.map((name) => [name, name === ALL_TENANTS ? t("All tenants") : name]);
}

interface SelectProps {
  value: string;
  allowsAll?: boolean;
  onChange: (name: string) => void;
}

export function TenantSelect({ value, allowsAll, onChange }: SelectProps) {
  const options = useTenantOptions(allowsAll ? ALL_TENANTS : homeTenant(), value);
  return (
    <select
      aria-label={t("Tenant")}
      value={value}
      disabled={isLimited.value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      {options.map(([name, text]) => (
        <option key={name} value={name}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Fills the field `tenant`. */
export function TenantField({ allowsAll }: { allowsAll?: boolean }) {
  const first = allowsAll ? scope.value : homeTenant();
  const options = useTenantOptions(...(allowsAll ? [ALL_TENANTS] : []), first);
  return <SelectField label={t("Tenant")} name="tenant" options={options} first={first} />;
}
