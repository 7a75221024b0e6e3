package writes_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabstep/tabstep/internal/fault"
	"github.com/tabstep/tabstep/internal/outbox"
	"github.com/tabstep/tabstep/internal/page"
	"github.com/tabstep/tabstep/internal/wire"
	"github.com/tabstep/tabstep/runtime/internal/tabtest"
	"github.com/tabstep/tabstep/runtime/internal/writes"
)

var unreachable = fault.Error{Code: fault.UploadFailed, Message: "no answer"}

// uploading returns an uploader that has the role, and has read two pending writes.
func uploading(t *testing.T) (*harness, *writes.Uploader) {
	return uploadingAs(t, &page.SetUploaderRole{On: true})
}

func uploadingAs(t *testing.T, role *page.SetUploaderRole) (*harness, *writes.Uploader) {
	h := newHarness(t)
	uploader := writes.NewUploader(h.Env, h.Outbox, h.windows)
	h.Update = func() {
		uploader.Update()
		h.windows.Update()
	}
	require.Empty(t, h.Requests())
	uploader.SetRole(role)
	h.answerRead(entry(1, outbox.Pending), entry(2, outbox.Pending))
	return h, uploader
}

// takeUpload has the store give out a write. It requires that the page's only new event is its upload, and returns the question's id.
func (h *harness) takeUpload(writeID string) uint64 {
	h.t.Helper()
	tabtest.Take[*wire.BeginUpload](h.Tab).Answer(wire.Reply{Uploads: []wire.Upload{{ID: writeID, Body: "body of " + writeID}}})
	events := h.Events()
	require.Len(h.t, events, 1)
	upload := events[0].(*page.Upload)
	require.Equal(h.t, []string{"body of " + writeID}, upload.Bodies)
	return upload.ID
}

// upload answers the upload of a write, and returns the request that records its outcome.
func (h *harness) upload(writeID string, answer page.UploadOutcome) tabtest.Request[*wire.RecordOutcomes] {
	h.t.Helper()
	h.Page.OnAnswer(&page.Answer{ID: h.takeUpload(writeID), Outcomes: []page.UploadOutcome{answer}})
	return tabtest.Take[*wire.RecordOutcomes](h.Tab)
}

func TestAnUploadsAnswerIsRecordedAsItsOutcome(t *testing.T) {
	for _, c := range []struct {
		answer page.UploadOutcome
		want   wire.RecordOutcome
	}{
		{page.UploadOutcome{}, wire.RecordOutcome{Outcome: wire.Accepted}},
		{page.UploadOutcome{Txid: "4294967301"}, wire.RecordOutcome{Outcome: wire.Accepted, Txid: "5"}},
		{page.UploadOutcome{Txid: "five"}, wire.RecordOutcome{Outcome: wire.Accepted}},
		{page.UploadOutcome{Error: rejected}, wire.RecordOutcome{Outcome: wire.Rejected, Error: rejected}},
		{page.UploadOutcome{Error: unreachable}, wire.RecordOutcome{Outcome: wire.UploadFailed, Error: unreachable}},
	} {
		h, _ := uploading(t)
		h.Elapse(time.Second)
		c.want.ID, c.want.At = "w1", 1000
		assert.Equal(t, []wire.RecordOutcome{c.want}, h.upload("w1", c.answer).Body.List)
	}
}

// D6
func TestTheNextWriteIsSentAsSoonAsTheLastOutcomeIsStored(t *testing.T) {
	h, _ := uploading(t)
	outcome := h.upload("w1", page.UploadOutcome{})
	h.changeOutbox(entry(1, outbox.Accepted))
	assert.Empty(t, h.Requests())
	outcome.Answer(wire.Reply{})
	h.takeUpload("w2")
}

func TestAnAcceptedWriteIsNotSentAgainWhileItsNoticeIsLate(t *testing.T) {
	h, uploader := uploading(t)
	outcome := h.upload("w1", page.UploadOutcome{})
	deliver := h.CommitUnheard(tabtest.Changed(h.Outbox, entry(1, outbox.Accepted)))
	outcome.Answer(wire.Reply{})
	uploader.Retry()
	h.Elapse(time.Minute)
	tabtest.Take[*wire.FetchNotices](h.Tab)
	assert.Empty(t, h.Requests())
	deliver()
	h.takeUpload("w2")
}

func TestAFailedWriteIsSentAgainAfterAGrowingPauseThatARetryCutsShort(t *testing.T) {
	h, uploader := uploading(t)
	for _, longest := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		h.upload("w1", page.UploadOutcome{Error: unreachable}).Answer(wire.Reply{})
		h.Elapse(longest/2 - 1)
		require.Empty(t, h.Requests())
		h.Elapse(longest/2 + 1)
	}
	h.upload("w1", page.UploadOutcome{Error: unreachable}).Answer(wire.Reply{})
	uploader.Retry()
	h.takeUpload("w1")
}

func TestAnUploadThatDoesNotSettleIsGivenTwiceAsLongTheNextTime(t *testing.T) {
	h, uploader := uploading(t)
	for _, allowed := range []time.Duration{time.Minute, 2 * time.Minute} {
		id := h.takeUpload("w1")
		h.Elapse(allowed - 1)
		require.Empty(t, h.Events())
		h.Elapse(1)
		require.Equal(t, []page.Event{&page.CancelQuestion{ID: id}}, h.Events())
		outcome := tabtest.Take[*wire.RecordOutcomes](h.Tab)
		assert.EqualError(t, outcome.Body.List[0].Error, "upload-failed: upload() did not settle in "+allowed.String()+"; trying again")
		outcome.Answer(wire.Reply{})
		uploader.Retry()
	}
}

func TestAnUploadIsCancelledWhenItsWriteOrTheRoleIsGivenUp(t *testing.T) {
	h, uploader := uploading(t)
	first := h.takeUpload("w1")
	h.changeOutbox(entry(1, outbox.Dismissed))
	assert.Equal(t, []page.Event{&page.CancelQuestion{ID: first}}, h.Events())

	second := h.takeUpload("w2")
	uploader.SetRole(&page.SetUploaderRole{})
	h.Page.OnAnswer(&page.Answer{ID: second})
	h.Elapse(2 * time.Minute)
	assert.Equal(t, []page.Event{&page.CancelQuestion{ID: second}}, h.Events())
	assert.Empty(t, h.Requests())
}

// sendingBatch returns a harness whose app has been given both writes, and the id of that question.
func sendingBatch(t *testing.T) (*harness, uint64) {
	h, _ := uploadingAs(t, &page.SetUploaderRole{On: true, InBatches: true})
	begin := tabtest.Take[*wire.BeginUpload](h.Tab)
	require.True(t, begin.Body.AsBatch)
	begin.Answer(wire.Reply{Uploads: []wire.Upload{{ID: "w1", Body: "one"}, {ID: "w2", Body: "two"}}})
	upload := h.Events()[0].(*page.Upload)
	require.Equal(t, []string{"one", "two"}, upload.Bodies)
	return h, upload.ID
}

func TestABatchsOutcomesAreRecordedTogether(t *testing.T) {
	h, question := sendingBatch(t)
	const keys = `[{"collection":"todos"}]`
	h.Page.OnAnswer(&page.Answer{ID: question, Outcomes: []page.UploadOutcome{{Error: rejected}, {Txid: "5", Keys: keys}, {Txid: "6"}}})
	assert.Equal(t, []wire.RecordOutcome{
		{ID: "w1", Outcome: wire.Rejected, Error: rejected},
		{ID: "w2", Outcome: wire.Accepted, Txid: "5", Keys: keys},
	}, tabtest.Take[*wire.RecordOutcomes](h.Tab).Body.List)
}

func TestTheRestOfABatchIsSentAtOnceAfterAShortList(t *testing.T) {
	h, question := sendingBatch(t)
	h.Page.OnAnswer(&page.Answer{ID: question, Outcomes: []page.UploadOutcome{{}}})
	outcomes := tabtest.Take[*wire.RecordOutcomes](h.Tab)
	require.Len(t, outcomes.Body.List, 1)
	h.changeOutbox(entry(1, outbox.Accepted))
	outcomes.Answer(wire.Reply{})
	h.takeUpload("w2")
}

func TestABatchWithNoOutcomeIsSentAgainAfterAPause(t *testing.T) {
	h, question := sendingBatch(t)
	h.Page.OnAnswer(&page.Answer{ID: question})
	tabtest.Take[*wire.RecordOutcomes](h.Tab).Answer(wire.Reply{})
	assert.Empty(t, h.Requests())
	h.Elapse(time.Second)
	h.takeUpload("w1")
}

func TestNothingIsSentUntilTheStoreGivesOutABody(t *testing.T) {
	h, _ := uploading(t)
	tabtest.Take[*wire.BeginUpload](h.Tab).Fail(fault.Error{Code: fault.StorageFull})
	assert.Empty(t, h.Requests())
	h.Elapse(time.Second)

	// The reply to a request that the store has served before has no bodies.
	tabtest.Take[*wire.BeginUpload](h.Tab).Answer(wire.Reply{})
	assert.Empty(t, h.Events())
	h.takeUpload("w1")
}

func TestBodiesThatComeAfterTheRoleHasGoneAreNotSent(t *testing.T) {
	h, uploader := uploading(t)
	begin := tabtest.Take[*wire.BeginUpload](h.Tab)
	uploader.SetRole(&page.SetUploaderRole{})
	begin.Answer(wire.Reply{Uploads: []wire.Upload{{ID: "w1", Body: "stale"}}})
	assert.Empty(t, h.Events())
	uploader.SetRole(&page.SetUploaderRole{On: true})
	h.answerRead(entry(1, outbox.Pending))
	h.takeUpload("w1")
}
