/* A sealed document is
 *
 *     format (1 byte, 1) | nonce (24) | XChaCha20-Poly1305 ciphertext and tag
 *
 * Its format, tenant, kind and name are authenticated with it, so a row that is copied to another
 * tenant or name does not open. */
#include "defs/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEY_VARIABLE "TENON_SECRET_KEY"

enum {
    FORMAT = 1,
    KEY_SIZE = crypto_aead_xchacha20poly1305_ietf_KEYBYTES,
    NONCE_SIZE = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES,
    HEAD_SIZE = 1 + NONCE_SIZE,
    OVERHEAD = HEAD_SIZE + crypto_aead_xchacha20poly1305_ietf_ABYTES,
};

typedef struct {
    unsigned char bytes[KEY_SIZE];
} Key;

static void
key_clear(Key *key)
{
    sodium_memzero(key, sizeof *key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Key, key_clear)

static bool
key_parse(const char *hex, const char *origin, Key *key, GError **error)
{
    size_t size = 0;
    if (sodium_hex2bin(key->bytes, KEY_SIZE, hex, strlen(hex), " \r\n", &size, NULL) == 0
        && size == KEY_SIZE)
        return true;
    error_set(error, ERROR_INVALID, "%s must hold a key of %d hexadecimal digits", origin,
              2 * KEY_SIZE);
    return error_hint(error, "`openssl rand -hex %d` makes one", KEY_SIZE);
}

static bool
flush_folder(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool flushed = fd >= 0 && fsync(fd) == 0;
    if (fd >= 0)
        close(fd);
    return flushed;
}

/* link() never replaces, so processes that start together end up with one key. */
static bool
key_save(const Key *key, const char *folder, const char *path, GError **error)
{
    char line[2 * KEY_SIZE + 1];
    sodium_bin2hex(line, sizeof line, key->bytes, KEY_SIZE);
    line[sizeof line - 1] = '\n';

    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkdir_with_parents(folder, 0700) == 0 ? mkostemp(draft, O_CLOEXEC) : -1;
    bool created = fd >= 0 && write(fd, line, sizeof line) == sizeof line && fsync(fd) == 0
                   && (link(draft, path) == 0 || errno == EEXIST) && flush_folder(folder);
    int cause = errno;
    sodium_memzero(line, sizeof line);
    if (fd >= 0) {
        close(fd);
        unlink(draft);
    }
    return created || fail(error, ERROR_FAILED, "cannot create %s: %s", path, g_strerror(cause));
}

static char *
key_path(const Store *store)
{
    return g_build_filename(store_folder(store), "secrets.key", NULL);
}

static bool
key_load(Store *store, bool may_create, Key *key, GError **error)
{
    if (sodium_init() < 0)
        return fail(error, ERROR_FAILED, "cannot start libsodium");
    const char *given = g_getenv(KEY_VARIABLE);
    if (given)
        return key_parse(given, KEY_VARIABLE, key, error);

    g_autofree char *path = key_path(store);
    if (may_create && access(path, F_OK) != 0) {
        randombytes_buf(key->bytes, KEY_SIZE);
        if (!key_save(key, store_folder(store), path, error))
            return false;
    }
    struct stat status;
    g_autofree char *hex = NULL;
    if (stat(path, &status) != 0 || !g_file_get_contents(path, &hex, NULL, NULL)) {
        error_set(error, ERROR_INVALID, "cannot read the secrets' key, %s: %s", path,
                  g_strerror(errno));
        return error_hint(error, "put that file back, or set " KEY_VARIABLE);
    }
    if (status.st_mode & (S_IRWXG | S_IRWXO)) {
        error_set(error, ERROR_INVALID, "other users have access to the secrets' key, %s", path);
        return error_hint(error, "chmod 600 %s", path);
    }
    bool parsed = key_parse(hex, path, key, error);
    sodium_memzero(hex, strlen(hex));
    return parsed;
}

bool
secrets_carry_key(Store *from, Store *to, GError **error)
{
    g_autofree char *source = key_path(from);
    g_autofree char *path = key_path(to);
    if (g_getenv(KEY_VARIABLE) || access(source, F_OK) != 0)
        return true;
    g_auto(Key) key;
    g_auto(Key) there;
    if (!key_load(from, false, &key, error) || !key_save(&key, store_folder(to), path, error)
        || !key_load(to, false, &there, error))
        return false;
    if (sodium_memcmp(key.bytes, there.bytes, KEY_SIZE) == 0)
        return true;
    error_set(error, ERROR_INVALID, "the copy would use %s, which holds another key than %s", path,
              source);
    return error_hint(error,
                      "set " KEY_VARIABLE " to the latter, now and whenever the copy is used");
}

static Text
binding_of(Arena *arena, DocumentKey key)
{
    return text_of(arena_printf(arena, "%d/%zu:%s/%s/%s", FORMAT, strlen(key.tenant), key.tenant,
                                key.kind, key.name));
}

bool
sealed_open(Store *store, Arena *arena, const Document *document, Text *plain, GError **error)
{
    const unsigned char *sealed = (const unsigned char *)document->body.data;
    size_t size = document->body.size;
    if (size < OVERHEAD || sealed[0] != FORMAT)
        return fail(error, ERROR_INVALID, "%s \"%s\" is damaged, or was saved by a later release",
                    document->key.kind, document->key.name);
    g_auto(Key) key;
    if (!key_load(store, false, &key, error))
        return false;

    Text binding = binding_of(arena, document->key);
    unsigned char *opened = arena_alloc0(arena, size - OVERHEAD + 1);
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(
            opened, NULL, NULL, sealed + HEAD_SIZE, size - HEAD_SIZE,
            (const unsigned char *)binding.data, binding.size, sealed + 1, key.bytes)
        != 0) {
        error_set(error, ERROR_INVALID, "%s \"%s\" of tenant \"%s\" does not open with this key",
                  document->key.kind, document->key.name, document->key.tenant);
        return error_hint(
            error,
            "use the " KEY_VARIABLE
            " or secrets.key that it was saved with; if that is lost, remove the secrets and set them again");
    }
    *plain = (Text){ (const char *)opened, size - OVERHEAD };
    return true;
}

bool
sealed_get(Store *store, Arena *arena, DocumentKey key, Text *plain, GError **error)
{
    Document document;
    *plain = (Text){ 0 };
    return store_get(store, arena, key, LATEST_VERSION, &document, error)
           && (!document.version || sealed_open(store, arena, &document, plain, error));
}

bool
sealed_make(Store *store, Arena *arena, DocumentKey place, Text plain, Text *sealed, GError **error)
{
    g_auto(Key) key;
    if (!key_load(store, true, &key, error))
        return false;

    Text binding = binding_of(arena, place);
    unsigned char *bytes = arena_alloc(arena, plain.size + OVERHEAD);
    bytes[0] = FORMAT;
    randombytes_buf(bytes + 1, NONCE_SIZE);
    crypto_aead_xchacha20poly1305_ietf_encrypt(
        bytes + HEAD_SIZE, NULL, (const unsigned char *)plain.data, plain.size,
        (const unsigned char *)binding.data, binding.size, NULL, bytes + 1, key.bytes);
    *sealed = (Text){ (const char *)bytes, plain.size + OVERHEAD };
    return true;
}

static bool
seal(Store *store, DocumentKey place, Text plain, bool replace, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document current = { 0 };
    Text sealed;
    return sealed_make(store, arena, place, plain, &sealed, error)
           && (!replace || store_get(store, arena, place, LATEST_VERSION, &current, error))
           && store_put(store, place, current.version, sealed, DROP_HISTORY, error);
}

bool
sealed_put(Store *store, DocumentKey key, Text plain, GError **error)
{
    return seal(store, key, plain, true, error);
}

bool
secret_put(Store *store, const char *tenant, const char *name, Text value, bool replace,
           GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *others = NULL;
    size_t count = 0;
    Text plain;
    return store_list(store, arena, secret_key(NULL, NULL), &others, &count, error)
           && (count == 0 || sealed_open(store, arena, &others[0], &plain, error))
           && seal(store, secret_key(tenant, name), value, replace, error);
}
