#include "harness/ports/mpi_communicator.h"

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cstdlib>
#include <list>

namespace wireproof {
namespace {

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;

  /// Without MPI_Finalize, the launcher ends the others.
  ~MpiCommunicator() override {
    if (is_broken) return;
    for (std::size_t process = 1; process < size() && is_leader(); ++process)
      send(process, end_of_run_message);
    for (auto& sending : sending_) MPI_Wait(&sending.request, MPI_STATUS_IGNORE);
    MPI_Finalize();
  }

  std::size_t size() const override { return size_; }
  bool is_leader() const override { return rank_ == 0; }

  void send(std::size_t process, const std::string& text) override {
    auto& sending = sending_.emplace_back(Sending{text});
    MPI_Isend(sending.text.data(), static_cast<int>(text.size()), MPI_CHAR,
              static_cast<int>(process), 0, MPI_COMM_WORLD, &sending.request);
  }

  std::optional<std::string> receive(std::size_t process) override {
    int flag = 0;
    sending_.remove_if([&](Sending& sending) {
      return MPI_Test(&sending.request, &flag, MPI_STATUS_IGNORE) == MPI_SUCCESS && flag != 0;
    });
    MPI_Status status{};
    MPI_Iprobe(static_cast<int>(process), 0, MPI_COMM_WORLD, &flag, &status);
    if (flag == 0) return std::nullopt;
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    std::string text(length, '\0');
    MPI_Recv(text.data(), length, MPI_CHAR, status.MPI_SOURCE, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return text;
  }

 private:
  struct Sending {
    std::string text;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  int rank_ = 0;
  int size_ = 1;
  std::list<Sending> sending_;
};

}  // namespace

bool is_one_of_several() {
  for (const auto* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(variable)) return std::string_view(count) != "1";
  }
  return false;
}

std::unique_ptr<Communicator> join_mpi_world() { return std::make_unique<MpiCommunicator>(); }

}  // namespace wireproof
