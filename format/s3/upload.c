/* Writing an object: in one request if it is small, else in parts, one being sent while the next fills. */
#include "core/random.h"
#include "s3/objects.h"
#include "s3/reply.h"
#include "s3/signature.h"

/* Parts double in size every thousand, so the 10,000 that S3 allows hold any object that it does. */
#define FIRST_PART_BYTES ((size_t)8 << 20)
#define PARTS_OF_ONE_SIZE 1000

typedef struct {
    tarn_output output;
    tarn_s3_client *client;
    tarn_arena arena;
    bool must_be_new, is_finished;
    const char *upload_id; /* escaped; NULL until the first part */
    tarn_buffer filling, sending, manifest;
    tarn_s3_request *sent; /* the part under way */
    size_t part_count;
} upload;

static void set_body(tarn_s3_request *request, const void *bytes, size_t size) {
    request->upload = size ? bytes : (const uint8_t *)"";
    request->upload_size = size;
}

tarn_status tarn_s3_put(tarn_s3_client *client, const char *path, const void *bytes, size_t size,
                        tarn_error *err) {
    SCOPED(tarn_s3_request_freep) tarn_s3_request *request = NULL;
    TRY(tarn_s3_request_new(client, "PUT", path, &request, err));
    set_body(request, bytes, size);
    return tarn_s3_perform(request, err);
}

/* After a lost reply, the object that makes the store refuse may be our own. Its write id tells. */
tarn_status tarn_s3_put_if_absent(tarn_s3_client *client, const char *path, const void *bytes, size_t size,
                                  tarn_error *err) {
    SCOPED(tarn_s3_request_freep) tarn_s3_request *put = NULL, *head = NULL;
    tarn_uuid id;
    TRY(tarn_uuid_new(&id, err));
    TRY(tarn_s3_request_new(client, "PUT", path, &put, err));
    TRY(tarn_s3_request_new(client, "HEAD", path, &head, err));
    set_body(put, bytes, size);
    put->headers[0] = "If-None-Match: *";
    put->write_id = id.text;
    tarn_status status = tarn_s3_perform(put, err);
    if (!status || (status != TARN_EXISTS && !put->may_have_acted)) return status;

    tarn_error unanswered;
    if (tarn_s3_perform(head, &unanswered))
        return tarn_fail(err, TARN_UNDECIDED, "COMMIT_STATE_UNKNOWN",
                         "the store did not say whether %s was written: %s", path, err->message);
    if (!strcmp(head->stored_write_id, id.text)) return TARN_OK;
    return tarn_fail(err, TARN_EXISTS, "PATH_ALREADY_EXISTS", "%s already exists", path);
}

static tarn_status new_request(const upload *u, const char *method, const char *query, tarn_s3_request **out,
                               tarn_error *err) {
    TRY_ALLOC(query, err);
    TRY(tarn_s3_request_new(u->client, method, u->output.path, out, err));
    (*out)->query = query;
    return TARN_OK;
}

static tarn_status begin_parts(upload *u, tarn_error *err) {
    SCOPED(tarn_s3_request_freep) tarn_s3_request *request = NULL;
    TRY(new_request(u, "POST", "uploads=", &request, err));
    set_body(request, NULL, 0);
    TRY(tarn_s3_perform(request, err));
    const char *id;
    TRY_ALLOC(id = tarn_xml_text((tarn_xml){(const char *)request->body.data, request->body.size}, "UploadId",
                                 &u->arena),
              err);
    if (!*id)
        return tarn_fail(err, TARN_IO, "IO_ERROR", "the store gave no id for the upload of %s",
                         u->output.path);
    TRY_ALLOC(u->upload_id = tarn_s3_escape(&u->arena, id, false), err);
    return tarn_buffer_append_text(&u->manifest, "<CompleteMultipartUpload>", err);
}

static tarn_status await_part(upload *u, tarn_error *err) {
    SCOPED(tarn_s3_request_freep) tarn_s3_request *sent = TAKE(u->sent);
    if (!sent) return TARN_OK;
    TRY(tarn_s3_wait(sent, err));
    return tarn_buffer_printf(&u->manifest, err, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>",
                              u->part_count, sent->etag);
}

static tarn_status send_part(upload *u, tarn_error *err) {
    if (!u->upload_id) TRY(begin_parts(u, err));
    TRY(await_part(u, err));
    tarn_buffer full = u->filling;
    u->filling = u->sending;
    u->filling.size = 0;
    u->sending = full;
    TRY(new_request(u, "PUT",
                    tarn_arena_printf(&u->arena, "partNumber=%zu&uploadId=%s", ++u->part_count, u->upload_id),
                    &u->sent, err));
    set_body(u->sent, full.data, full.size);
    return tarn_s3_send(u->sent, err);
}

static tarn_status write_bytes(tarn_output *output, const void *bytes, size_t size, tarn_error *err) {
    upload *u = (upload *)output;
    for (size_t done = 0; done < size;) {
        size_t part_bytes = FIRST_PART_BYTES << u->part_count / PARTS_OF_ONE_SIZE,
               taken = MIN(size - done, part_bytes - u->filling.size);
        TRY(tarn_buffer_append(&u->filling, (const uint8_t *)bytes + done, taken, err));
        done += taken;
        output->size += taken;
        if (u->filling.size == part_bytes) TRY(send_part(u, err));
    }
    return TARN_OK;
}

static tarn_status complete_parts(upload *u, tarn_error *err) {
    SCOPED(tarn_s3_request_freep) tarn_s3_request *request = NULL, *head = NULL;
    if (u->filling.size) TRY(send_part(u, err));
    TRY(await_part(u, err));
    TRY(tarn_buffer_append_text(&u->manifest, "</CompleteMultipartUpload>", err));
    TRY(new_request(u, "POST", tarn_arena_printf(&u->arena, "uploadId=%s", u->upload_id), &request, err));
    set_body(request, u->manifest.data, u->manifest.size);
    tarn_status status = tarn_s3_perform(request, err);
    if (status != TARN_NOT_FOUND) return status;
    /* An attempt whose reply was lost may have completed the upload, which is then unknown. */
    TRY(new_request(u, "HEAD", "", &head, err));
    if (!tarn_s3_perform(head, err) && head->object_size == u->output.size) return TARN_OK;
    return tarn_fail(err, TARN_IO, "IO_ERROR", "the store lost the upload of %s", u->output.path);
}

static tarn_status finish(tarn_output *output, tarn_error *err) {
    upload *u = (upload *)output;
    tarn_status status = u->upload_id ? complete_parts(u, err)
                                      : (u->must_be_new ? tarn_s3_put_if_absent : tarn_s3_put)(
                                            u->client, output->path, u->filling.data, u->filling.size, err);
    u->is_finished = !status;
    if (status != TARN_UNDECIDED) return status;
    /* No commit names the file yet, so whether it is there decides nothing. */
    err->error_class = "IO_ERROR";
    return TARN_IO;
}

static tarn_status abort_parts(upload *u, tarn_error *err) {
    SCOPED(tarn_s3_request_freep) tarn_s3_request *request = NULL;
    TRY(new_request(u, "DELETE", tarn_arena_printf(&u->arena, "uploadId=%s", u->upload_id), &request, err));
    return tarn_s3_perform(request, err);
}

static void close_upload(tarn_output *output) {
    upload *u = (upload *)output;
    tarn_error ignored;
    tarn_s3_request_freep(&u->sent);
    tarn_buffer_done(&u->filling);
    tarn_buffer_done(&u->sending);
    tarn_buffer_done(&u->manifest);
    if (u->upload_id && !u->is_finished) abort_parts(u, &ignored);
    tarn_arena_done(&u->arena);
    tarn_object_free(u);
}

tarn_status tarn_s3_create(tarn_s3_client *client, const char *path, bool must_be_new, tarn_output **out,
                           tarn_error *err) {
    tarn_budget *budget = client->env.budget;
    upload *u;
    TRY_ALLOC(u = tarn_object_alloc(budget, sizeof *u), err);
    *u = (upload){{NULL, 0, write_bytes, finish, close_upload},
                  client,
                  {budget},
                  must_be_new,
                  .filling.budget = budget,
                  .sending.budget = budget,
                  .manifest.budget = budget};
    SCOPED(tarn_output_closep) tarn_output *output = &u->output;
    TRY_ALLOC(output->path = tarn_arena_strdup(&u->arena, path), err);
    *out = TAKE(output);
    return TARN_OK;
}
