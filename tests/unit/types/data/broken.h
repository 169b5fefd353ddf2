struct broken {
  not_a_type member;
};
