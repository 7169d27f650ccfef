// NocoBase's server, unchanged, with only the plugins that package.json lists.
const { Gateway, Plugin } = require("@nocobase/server");
const { parseDatabaseOptionsFromEnv } = require("@nocobase/database");

const PREFIX = "@nocobase/plugin-";
const listed = Object.entries(require("./package.json").dependencies)
  .filter(([packageName]) => packageName.startsWith(PREFIX))
  .map(([packageName, version]) => ({
    packageName,
    version,
    name: packageName.slice(PREFIX.length),
    builtIn: true,
    enabled: true,
  }));

class Listed extends Plugin {
  async install() {
    const manager = this.pm;
    await manager.repository.create({ values: listed });
    await manager.repository.init();
    await manager.load();
    await manager.install();
  }
}

async function main() {
  const url = process.env.CACHE_REDIS_URL;
  const mainAppOptions = {
    database: await parseDatabaseOptionsFromEnv(),
    cacheManager: url ? { defaultStore: "redis", stores: { redis: { url } } } : {},
    plugins: [[Listed, { name: "listed" }]],
    resourcer: { prefix: "/api/" },
    telemetry: { enabled: false },
  };
  await Gateway.getInstance().run({ mainAppOptions });
}

main();
