import { t } from "../../../i18n/translate";
import { may } from "../../../lib/access";
import { change, only, path } from "../../../lib/api";
import { usePages } from "../../../lib/query";
import { place, refine } from "../../../lib/router";
import { Button } from "../../../ui/Button";
import { prompt } from "../../../ui/Dialog";
import { SearchBox } from "../../../ui/Filters";
import { Choice, Field, SelectField } from "../../../ui/Form";
import { Card } from "../../../ui/Page";
import { DeleteButton, EditButton, Tag } from "../../../ui/RowButtons";
import { Empty, Load } from "../../../ui/States";
import { Pager, Table } from "../../../ui/Table";
import { Blank } from "../../../ui/Values";
import { type Department, departmentOptions, edited } from "./shared";

interface Employee {
  code: string;
  name: string;
  account: string | null;
  departments: { code: string; name: string; title: string | null; main: boolean }[];
}

interface Props {
  route: string;
  departments: Department[];
  department?: Department;
}

const routeOf = (route: string, { code }: Employee) => route + path`/employees/${code}`;
const postRoute = (route: string, employee: Employee, department: string) =>
  routeOf(route, employee) + path`/identities/${department}`;

function EmployeeFields({ first }: { first?: Employee }) {
  return (
    <>
      <Field label={t("Full name")} name="name" defaultValue={first?.name} required />
      <Field
        label={t("Account")}
        name="account"
        defaultValue={first?.account ?? ""}
        help={t("The user name of an existing account, if they sign in.")}
      />
    </>
  );
}

function add({ route, department }: Props): void {
  // If giving the post fails, pressing the button again must not add a second employee.
  let employee: Employee | undefined;
  prompt({
    title: t("New employee"),
    action: t("Create"),
    body: (
      <>
        <EmployeeFields />
        <Field label={t("Employee number")} name="code" help={t("Left blank, one is made up.")} />
        {department && <Field label={t("Title in {name}", { name: department.name })} name="title" />}
      </>
    ),
    run: async ({ title, ...fields }) => {
      employee ??= only(await change<Employee>("POST", `${route}/employees`, fields));
      if (department) await change("PUT", postRoute(route, employee, department.code), { title, main: true });
    },
  });
}

function edit(route: string, employee: Employee): void {
  const { name, account } = employee;
  prompt({
    title: t("Edit {name}", { name }),
    action: t("Save"),
    body: <EmployeeFields first={employee} />,
    run: (fields) => change("PATCH", routeOf(route, employee), edited(fields, { name, account })),
  });
}

function appoint({ route, departments, department }: Props, employee: Employee): void {
  prompt({
    title: t("Give {name} a post", { name: employee.name }),
    action: t("Save"),
    body: (
      <>
        <SelectField
          label={t("Department")}
          name="to"
          first={department?.code}
          options={departmentOptions(departments)}
          required
        />
        <Field label={t("Title")} name="title" />
        <Choice name="main" label={t("This is their main post")} />
      </>
    ),
    run: ({ to = "", title, main }) => change("PUT", postRoute(route, employee, to), { title, main: !!main }),
  });
}

function Posts({ employee, ...props }: Props & { employee: Employee }) {
  return (
    <span class="row wraps">
      {employee.departments.map(({ code, name, title, main }) => (
        <Tag
          key={code}
          owner={employee.name}
          isStrong={main}
          route={may("admin") ? postRoute(props.route, employee, code) : undefined}
        >
          {[name, title].filter(Boolean).join(" · ")}
        </Tag>
      ))}
      {may("admin") && props.departments.length > 0 && (
        <Button
          icon="plus"
          look="quiet"
          label={t("Give {name} a post", { name: employee.name })}
          onClick={() => appoint(props, employee)}
        />
      )}
    </span>
  );
}

export function Employees(props: Props) {
  const { route, department } = props;
  const pages = usePages<Employee>(`${route}/employees`, {
    department: department?.code,
    search: place.value.query.search,
  });
  const tools = (
    <>
      {department && (
        <Button icon="close" look="quiet" label={t("All employees")} onClick={() => refine({ department: null })} />
      )}
      <span class="push" />
      <SearchBox label={t("Search employees")} />
      {may("admin") && (
        <Button icon="plus" onClick={() => add(props)}>
          {t("New employee")}
        </Button>
      )}
    </>
  );
  const actions = (employee: Employee) => (
    <>
      <EditButton name={employee.name} onClick={() => edit(route, employee)} />
      <DeleteButton name={employee.name} route={routeOf(route, employee)}>
        {t("Their posts go too. Their account stays.")}
      </DeleteButton>
    </>
  );
  return (
    <Card title={department?.name ?? t("All employees")} tools={tools}>
      <Load from={pages}>
        {(employees) => (
          <Table
            label={t("Employees")}
            rows={employees}
            keyOf={({ code }) => code}
            columns={[
              { title: t("Full name"), cell: ({ name }) => <strong>{name}</strong> },
              { title: t("Employee number"), look: "mono", cell: ({ code }) => code },
              { title: t("Account"), cell: ({ account }) => account ?? <Blank /> },
              { title: t("Posts"), look: "prose", cell: (employee) => <Posts {...props} employee={employee} /> },
              may("admin") && { title: t("Actions"), look: "actions", cell: actions },
            ]}
            empty={<Empty icon="user" title={t("No employees")} />}
          />
        )}
      </Load>
      <Pager pages={pages} />
    </Card>
  );
}
