import { t } from "../../../i18n/translate";
import { may } from "../../../lib/access";
import { change, only, path } from "../../../lib/api";
import { useQuery } from "../../../lib/query";
import { place, refine } from "../../../lib/router";
import { Button } from "../../../ui/Button";
import { prompt } from "../../../ui/Dialog";
import { Field, SelectField } from "../../../ui/Form";
import { Card } from "../../../ui/Page";
import { DeleteButton, EditButton } from "../../../ui/RowButtons";
import { Empty, Load } from "../../../ui/States";
import { Employees } from "./Employees";
import { type Department, departmentOptions, edited } from "./shared";
import { subtreeOf, Tree } from "./Tree";

interface Chart {
  route: string;
  departments: Department[];
}

const routeOf = (route: string, { code }: Department) => route + path`/departments/${code}`;

function DepartmentFields({ parents, first }: { parents: Department[]; first: Partial<Department> }) {
  return (
    <>
      <Field label={t("Name")} name="name" defaultValue={first.name} required />
      <SelectField
        label={t("Part of")}
        name="parent"
        first={first.parent ?? ""}
        options={[["", t("Nothing: it is at the top")], ...departmentOptions(parents)]}
      />
      <Field
        label={t("Position among its siblings")}
        name="sort"
        defaultValue={first.sort?.text}
        inputMode="numeric"
        pattern="-?\d+"
      />
    </>
  );
}

function add({ route, departments }: Chart, parent?: Department): void {
  prompt({
    title: t("New department"),
    action: t("Create"),
    body: <DepartmentFields parents={departments} first={{ parent: parent?.code }} />,
    run: async (fields) =>
      refine({ department: only(await change<Department>("POST", `${route}/departments`, fields)).code }),
  });
}

function edit({ route, departments }: Chart, department: Department): void {
  const { name, parent, sort } = department;
  const beneath = subtreeOf(department, departments);
  prompt({
    title: t("Edit {name}", { name }),
    action: t("Save"),
    body: <DepartmentFields parents={departments.filter(({ code }) => !beneath.has(code))} first={department} />,
    run: (fields) => change("PATCH", routeOf(route, department), edited(fields, { name, parent, sort: sort?.text })),
  });
}

function move(route: string, moved: Department, parent: Department): void {
  prompt({
    title: t("Move {name}", { name: moved.name }),
    action: t("Move"),
    body: <p>{t("It goes under {path}, with its members and all beneath it.", { path: parent.path })}</p>,
    run: () => change("PATCH", routeOf(route, moved), { parent: parent.code }),
  });
}

function Departments(chart: Chart) {
  const { route, departments } = chart;
  const chosen = departments.find(({ code }) => code === place.value.query.department);
  const tools = may("admin") && (
    <span class="row push tight">
      {chosen && (
        <>
          <EditButton name={chosen.name} onClick={() => edit(chart, chosen)} />
          <DeleteButton name={chosen.name} route={routeOf(route, chosen)}>
            {t("Only a department with no members and nothing beneath it can be deleted.")}
          </DeleteButton>
        </>
      )}
      <Button icon="plus" label={t("New department")} onClick={() => add(chart, chosen)} />
    </span>
  );
  return (
    <div class="organisation">
      <Card title={t("Departments")} tools={tools}>
        {departments.length ? (
          <Tree
            departments={departments}
            chosen={chosen}
            onChoose={({ code }) => refine({ department: code })}
            onMove={may("admin") ? (moved, parent) => move(route, moved, parent) : undefined}
          />
        ) : (
          <Empty icon="tenant" title={t("No departments")}>
            {t("Add the first, or import a spreadsheet.")}
          </Empty>
        )}
      </Card>
      <Employees route={route} departments={departments} department={chosen} />
    </div>
  );
}

export function Organisation({ route }: { route: string }) {
  return (
    <Load from={useQuery<Department>(`${route}/departments`)}>
      {(departments) => <Departments route={route} departments={departments} />}
    </Load>
  );
}
