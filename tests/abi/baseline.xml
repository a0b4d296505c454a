<abi-corpus version='2.1'>
  <elf-variable-symbols>
    <elf-symbol name='function_plait_free' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_graph_print' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_host_table' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_last_error' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_list_plugins' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_list_settings' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_build' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_compile' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_counters' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_derive' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_device' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_dim_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_extension' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_free' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_graph' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_input_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_input_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_input_type' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_list_files' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_load' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_load_bytes' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_output_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_output_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_output_type' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_parse' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_print_optimised' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_read' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_report' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_run' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_settle' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_source' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_threads' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_model_write' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_backward' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_evaluate' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_free' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_load' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_load_bytes' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_load_checkpoint' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_model' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_read_gradient' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_save' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_save_checkpoint' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_set_learning_rate' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_step' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_update' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_weight_count' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_weight_name' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_weight_shape' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_trainer_write_gradient' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='function_plait_version' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_attr' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_batch' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_buffer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_call' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_check_call' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_claim' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_config' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_counters' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_description' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_device' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_event' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_expr' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_fault' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_host' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_inspector' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_instr' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_job' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_list' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_new_weight' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_node_spec' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_op' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_option' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_overridable' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_pass' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_pass_call' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_placement' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_plan_api' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_plugin' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_port' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_prepare' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_property' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_provider' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_ranks' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_reduction' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_report' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_reverse' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_run' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_score' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_selection' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_shape' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_size_label' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_source' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_span' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_step_report' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_tensor' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_training' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_type' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_view' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_write_call' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='struct_plait_writer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='&lt;stdin&gt;' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <array-type-def dimensions='1' type-id='3ff5601b' size-in-bits='96' id='e86b43ed'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='640' id='066abdc8'>
      <subrange length='10' type-id='f0981eeb' id='487da03a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='384' id='2de31ed9'>
      <subrange length='6' type-id='f0981eeb' id='52fa524b'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <array-type-def dimensions='1' type-id='f73d07c3' size-in-bits='640' id='f9bd1faf'>
      <subrange length='10' type-id='f0981eeb' id='487da03a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='f73d07c3' size-in-bits='1280' id='4470861a'>
      <subrange length='20' type-id='f0981eeb' id='fdca39cf'/>
    </array-type-def>
    <type-decl name='short int' size-in-bits='16' id='95e97e60'/>
    <class-decl name='plait_attr' size-in-bits='448' is-struct='yes' visibility='default' id='ab71ce65'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='i' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='f' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='presence' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_batch' size-in-bits='320' is-struct='yes' visibility='default' id='bedd43b2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='2c621823' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='target' type-id='e91df0c8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cancelled' type-id='0bec2760' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_buffer' size-in-bits='256' is-struct='yes' visibility='default' id='b87ecb30'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='first' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='last' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='overwrites' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_call' size-in-bits='448' is-struct='yes' visibility='default' id='2f2e400a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='2c621823' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='outputs' type-id='35aa3a2a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cancelled' type-id='0bec2760' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='report' type-id='51928978' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_check_call' size-in-bits='384' is-struct='yes' visibility='default' id='1136a0eb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plugin' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='source' type-id='2a10dbfc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='report' type-id='1a7bf901' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='with_graph' type-id='060c374e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_claim' size-in-bits='512' is-struct='yes' visibility='default' id='81eec18a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plugin' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='node' type-id='2423ffd0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='inputs' type-id='743b2914' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='outputs' type-id='743b2914' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='kernel' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='prepared_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_config' size-in-bits='640' is-struct='yes' visibility='default' id='21888160'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pipeline' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='settings' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='expose' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='parameters' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='on_event' type-id='e7ec0aa0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='edit' type-id='37c60bdc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='edit_arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='compile_later' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_counters' size-in-bits='768' is-struct='yes' visibility='default' id='6222424f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='passes_run' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kernels_compiled' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kernels_prepared' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='weights_packed' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='stages_placed' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='2de31ed9' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_description' size-in-bits='704' is-struct='yes' visibility='default' id='c5c1f898'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='producer' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='producer_version' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='domain' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='doc' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='graph_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='graph_doc' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='version' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='metadata' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='overridable' type-id='9c819b12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='labels' type-id='3a1a4e97' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_device' size-in-bits='768' is-struct='yes' visibility='default' id='89dd0738'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='attach' type-id='1ed1e4cd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='allocate' type-id='0bc7c9b4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='free' type-id='debb4ee8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='copy' type-id='3368e55f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='open_stream' type-id='1938e4f3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='close_stream' type-id='debb4ee8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='finish' type-id='585e1de9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='begin_recording' type-id='585e1de9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='end_recording' type-id='8f1e1c27' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='replay' type-id='84812415' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='free_recording' type-id='debb4ee8' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_event' size-in-bits='384' is-struct='yes' visibility='default' id='8a3d1752'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='graph' type-id='81ea0194' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='node' type-id='2f3e8833' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_expr' size-in-bits='192' is-struct='yes' visibility='default' id='3e6e2811'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='count' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='capacity' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='instrs' type-id='3e17be32' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_fault' size-in-bits='320' is-struct='yes' visibility='default' id='89d86daa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='domain' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='op' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cause' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_host' size-in-bits='4800' is-struct='yes' visibility='default' id='7ef5ec50'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='abi_major' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='48'>
        <var-decl name='abi_minor' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='extension' type-id='6574ca3b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='fail' type-id='70487b28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='last_error' type-id='e5f872ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='warn' type-id='a0babed3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='explain' type-id='3d92cf35' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='allocate' type-id='7fe259ce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='free' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='parallel_for' type-id='3d30cc26' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='thread_count' type-id='1db260e5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='option' type-id='e670c3ea' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='find_op' type-id='b4e3df77' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='find_extension' type-id='d9a82844' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='graph_first' type-id='793fafda' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='graph_last' type-id='793fafda' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='node_next' type-id='4667942f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='node_prev' type-id='4667942f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='graph_input_count' type-id='6e33aab5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='graph_input' type-id='222adacb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='graph_output_count' type-id='6e33aab5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='graph_output' type-id='222adacb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='graph_output_name' type-id='db7bea54' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='graph_node_limit' type-id='6e33aab5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='graph_value_limit' type-id='6e33aab5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='node_graph' type-id='46b9fe5b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='node_op' type-id='2937aa31' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='node_name' type-id='7a913bf5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='node_index' type-id='2090981d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='node_id' type-id='2090981e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1856'>
        <var-decl name='node_phase' type-id='2090981d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='node_forward_id' type-id='2090981e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1984'>
        <var-decl name='node_input_count' type-id='2090981d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='node_capture_count' type-id='2090981d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2112'>
        <var-decl name='node_output_count' type-id='2090981d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2176'>
        <var-decl name='node_input' type-id='0690f13d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='node_output' type-id='0690f13d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='node_attrs' type-id='0eb9d1c1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='node_body' type-id='46b9fe5b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2432'>
        <var-decl name='value_type' type-id='544e8f53' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2496'>
        <var-decl name='value_name' type-id='ee116482' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2560'>
        <var-decl name='value_index' type-id='91130b2a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2624'>
        <var-decl name='value_role' type-id='91130b2a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2688'>
        <var-decl name='value_producer' type-id='eb6f5c6b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2752'>
        <var-decl name='value_use_count' type-id='91130b2a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2816'>
        <var-decl name='value_user' type-id='ae3df634' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2880'>
        <var-decl name='value_is_output' type-id='9798000d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2944'>
        <var-decl name='value_constant' type-id='063ea2d4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3008'>
        <var-decl name='value_pack' type-id='23c188cd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3072'>
        <var-decl name='dim_apply' type-id='368d6b51' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3136'>
        <var-decl name='dim_symbol' type-id='ee447a6b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3200'>
        <var-decl name='dim_hint' type-id='eceedd1c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3264'>
        <var-decl name='dim_pin' type-id='6888b083' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3328'>
        <var-decl name='may_rewrite' type-id='2286f73a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3392'>
        <var-decl name='graph_status' type-id='6e33aab5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3456'>
        <var-decl name='graph_allocate' type-id='d2e2bc4f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3520'>
        <var-decl name='graph_map_file' type-id='13cd302a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3584'>
        <var-decl name='graph_create' type-id='28c46d2e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3648'>
        <var-decl name='graph_add_input' type-id='24559476' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3712'>
        <var-decl name='graph_add_output' type-id='0a96bdd5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3776'>
        <var-decl name='graph_remove_output' type-id='6888b084' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3840'>
        <var-decl name='graph_add_update' type-id='709d29a4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3904'>
        <var-decl name='graph_add_constant' type-id='9155b8bc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3968'>
        <var-decl name='graph_share_weight' type-id='21827646' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4032'>
        <var-decl name='node_create' type-id='af762044' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4096'>
        <var-decl name='node_set_input' type-id='a7aad89b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4160'>
        <var-decl name='node_remove' type-id='9805bd8e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4224'>
        <var-decl name='node_move_last' type-id='73d2d2e5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4288'>
        <var-decl name='node_infer' type-id='9805bd8e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4352'>
        <var-decl name='value_replace' type-id='b4459951' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4416'>
        <var-decl name='value_refine' type-id='04d63743' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4480'>
        <var-decl name='value_set_name' type-id='f47aaf56' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4544'>
        <var-decl name='value_make_parameter' type-id='3ebfff6f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4608'>
        <var-decl name='group_create' type-id='b45b46c6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4672'>
        <var-decl name='group_inline' type-id='9805bd8e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4736'>
        <var-decl name='value_discard' type-id='f35a7112' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_inspector' size-in-bits='192' is-struct='yes' visibility='default' id='d3e63987'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='describe' type-id='2dd03996' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='check' type-id='3623e87a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_instr' size-in-bits='192' is-struct='yes' visibility='default' id='af132054'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='prim' type-id='23bd8cb5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='dtype' type-id='23bd8cb5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='args' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bits' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_job' size-in-bits='384' is-struct='yes' visibility='default' id='e2593769'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='phase' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='n_reads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='n_writes' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reads' type-id='d9d7b65f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='writes' type-id='d9d7b65f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='continues' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='328'>
        <var-decl name='overlaps' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_list' size-in-bits='128' is-struct='yes' visibility='default' id='86d47a92'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='items' type-id='2c621823' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_new_weight' size-in-bits='192' is-struct='yes' visibility='default' id='2083b7d1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='tensor' type-id='e91df0c8' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_node_spec' size-in-bits='704' is-struct='yes' visibility='default' id='937fbb60'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='domain' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='op' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='inputs' type-id='b6b12592' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='n_inputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='n_outputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='attrs' type-id='8028af9a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='n_captures' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='origin' type-id='2423ffd0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='phase' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='forward_id' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_op' size-in-bits='1088' is-struct='yes' visibility='default' id='56b04661'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='domain' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='min_inputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='max_inputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='min_outputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='max_outputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='size_inputs' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='attrs' type-id='8028af9a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='upgrade' type-id='bbcffc99' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='shape' type-id='6642426e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='reverse' type-id='391b5206' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='run' type-id='480c2ad6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='expr' type-id='3d305fdf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='view' type-id='941d2f21' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='expand' type-id='5052b570' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='reduction' type-id='df7256eb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='gradient' type-id='705415aa' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='flops' type-id='6642426f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_option' size-in-bits='448' is-struct='yes' visibility='default' id='e3ffbb8b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='key' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='default_value' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='help' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='choices' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='min' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='max' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_overridable' size-in-bits='192' is-struct='yes' visibility='default' id='b167d923'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='b50ed96b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_pass' size-in-bits='384' is-struct='yes' visibility='default' id='bb1c3857'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='needs' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='provides' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='spoils' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='run_on_graph' type-id='edae5fc3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='run_on_plan' type-id='edae5fc3' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_pass_call' size-in-bits='384' is-struct='yes' visibility='default' id='a21b4378'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plugin' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='options' type-id='40591e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='graph' type-id='81ea0194' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='plan' type-id='c9e28d8d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_placement' size-in-bits='128' is-struct='yes' visibility='default' id='62797611'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device_for' type-id='55053979' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_plan_api' size-in-bits='448' is-struct='yes' visibility='default' id='8bfc0142'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='step_count' type-id='eee24b90' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='step_claim' type-id='b2ee0b78' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='step_add_in_place' type-id='996cf727' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='step_join_in_place' type-id='500389be' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='set_placer' type-id='de1be3e5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='set_segmenter' type-id='2280d5e2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_plugin' size-in-bits='768' is-struct='yes' visibility='default' id='47ce6c61'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='abi_major' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='48'>
        <var-decl name='abi_minor' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='summary' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='options' type-id='189e4b54' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='start' type-id='5896f381' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='stop' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='op_tables' type-id='7de211ad' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='pass' type-id='7c019e5c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='provider' type-id='28a39fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='read' type-id='2be206c3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='extension' type-id='6574ca3b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='settle' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='needs' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_port' size-in-bits='192' is-struct='yes' visibility='default' id='f9daf591'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='order' type-id='a0bc1ced' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='in_place' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_prepare' size-in-bits='960' is-struct='yes' visibility='default' id='1cbd4fe5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='2f3e8833' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kernel' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='prepared' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='n_inputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='n_outputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='inputs' type-id='2c621823' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='outputs' type-id='35aa3a2a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='requests' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='body_type' type-id='e6d905e2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='scratch_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='worker_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='n_tasks' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='refused_input' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='view_offsets' type-id='cb785ebf' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_property' size-in-bits='384' is-struct='yes' visibility='default' id='487e7233'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='starts' type-id='8c598822' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='grows_to_input' type-id='23f9ac08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='grows_to_output' type-id='23f9ac08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='filter' type-id='91ce83aa' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='replace' type-id='bfd47c83' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_provider' size-in-bits='640' is-struct='yes' visibility='default' id='7271d103'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='accept' type-id='545cc0f4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='compile' type-id='545cc0f4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='prepare' type-id='4435719d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='run' type-id='480c2ad6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='task' type-id='38980ca4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='wait' type-id='480c2ad6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='release_prepared' type-id='debb4ee8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='source' type-id='210f3c1d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_ranks' size-in-bits='192' is-struct='yes' visibility='default' id='3f824fa9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='join' type-id='684077b1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='sum' type-id='357b34bb' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_reduction' size-in-bits='128' is-struct='yes' visibility='default' id='c85ea39b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='prim' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='axes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='keeps_axes' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='104'>
        <var-decl name='averages' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_report' size-in-bits='192' is-struct='yes' visibility='default' id='62e446a4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='n_steps' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='steps' type-id='ae9030e9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='arena_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_reverse' size-in-bits='320' is-struct='yes' visibility='default' id='b2714cb8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='2f3e8833' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='n_inputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='n_outputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='inputs' type-id='b294aec7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='outputs' type-id='16b99abe' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_run' size-in-bits='1152' is-struct='yes' visibility='default' id='354ebb3f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='2f3e8833' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kernel' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='prepared' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='n_inputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='n_outputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='inputs' type-id='2c621823' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='outputs' type-id='35aa3a2a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='requests' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='scratch' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='worker_scratch' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='worker_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='stream' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='cancelled' type-id='4a89d9a9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='allocate_output' type-id='b5010467' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='call_graph' type-id='bd35a4a7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='keep' type-id='297f4d3d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_score' size-in-bits='192' is-struct='yes' visibility='default' id='6c8f3cf4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='loss' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='accuracy' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_selection' size-in-bits='320' is-struct='yes' visibility='default' id='100b46a0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plugin' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='nodes' type-id='1e5e026b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='count' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='contains' type-id='a7445df2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_shape' size-in-bits='448' is-struct='yes' visibility='default' id='187b4923'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='2f3e8833' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='graph' type-id='81ea0194' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='n_inputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='n_outputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='inputs' type-id='16b99abe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='data' type-id='2c621823' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='outputs' type-id='b294aec7' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_size_label' size-in-bits='192' is-struct='yes' visibility='default' id='f5de3736'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='axis' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='label' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_source' size-in-bits='256' is-struct='yes' visibility='default' id='8ec6b7cb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='path' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_span' size-in-bits='128' is-struct='yes' visibility='default' id='7f44ecde'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='begin' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='end' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_step_report' size-in-bits='2496' is-struct='yes' visibility='default' id='c923331f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='phase' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='segment' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='provider' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='ops' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='sources' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='result' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='output' type-id='6beec422' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='flops' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2112'>
        <var-decl name='bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2176'>
        <var-decl name='seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='start' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='overlaps' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2312'>
        <var-decl name='adds' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='source' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2432'>
        <var-decl name='n_outputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2464'>
        <var-decl name='n_skipped' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_tensor' size-in-bits='1664' is-struct='yes' visibility='default' id='452ca53f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='dtype' type-id='32b387d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='dims' type-id='066abdc8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='strides' type-id='066abdc8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_training' size-in-bits='1024' is-struct='yes' visibility='default' id='a57faddc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='loss' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='output' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='optimizer' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='learning_rate' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='weight_decay' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='beta1' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='beta2' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='max_norm' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='lazy_embeddings' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='wrt' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='freeze' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='new_head' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='data_parallel' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_type' size-in-bits='2432' is-struct='yes' visibility='default' id='2f8730f6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dtype' type-id='32b387d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='storage' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='order' type-id='a0bc1ced' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='dims' type-id='f9bd1faf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='n_contents' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='contents' type-id='4470861a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='item_dtype' type-id='32b387d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2272'>
        <var-decl name='item_rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='reserved' type-id='c1c22e6c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_view' size-in-bits='448' is-struct='yes' visibility='default' id='c0d5faf7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='2f3e8833' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='n_inputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='n_outputs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='inputs' type-id='2c621823' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='index' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='output' type-id='13f88d17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='offset' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_write_call' size-in-bits='448' is-struct='yes' visibility='default' id='f63fecfe'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plugin' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='graph' type-id='81ea0194' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='data_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='write' type-id='a4391e2c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='dim_name' type-id='ed95e6c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='plait_writer' size-in-bits='192' is-struct='yes' visibility='default' id='8f15a569'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='write_graph' type-id='20c69e59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='write_source' type-id='90aade91' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int16_t' type-id='95e97e60' id='03896e23'/>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint16_t' type-id='f0981eec' id='253c2d2a'/>
    <typedef-decl name='__uint32_t' type-id='f0981eed' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='int16_t' type-id='03896e23' id='23bd8cb5'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='plait_attr' type-id='ab71ce65' id='58db8804'/>
    <typedef-decl name='plait_batch' type-id='bedd43b2' id='00627ffd'/>
    <typedef-decl name='plait_buffer' type-id='b87ecb30' id='e4e5fde1'/>
    <typedef-decl name='plait_call' type-id='2f2e400a' id='2a910ffb'/>
    <typedef-decl name='plait_check_call' type-id='1136a0eb' id='8ace850a'/>
    <typedef-decl name='plait_claim' type-id='81eec18a' id='bbbc3865'/>
    <typedef-decl name='plait_config' type-id='21888160' id='0b257139'/>
    <typedef-decl name='plait_counters' type-id='6222424f' id='f806c4ba'/>
    <typedef-decl name='plait_description' type-id='c5c1f898' id='14b864ef'/>
    <typedef-decl name='plait_description_fn' type-id='f13cc16b' id='258932c4'/>
    <typedef-decl name='plait_dim' type-id='9da381c4' id='f73d07c3'/>
    <typedef-decl name='plait_dtype' type-id='3ff5601b' id='32b387d5'/>
    <typedef-decl name='plait_edit_fn' type-id='61eda458' id='37c60bdc'/>
    <typedef-decl name='plait_event' type-id='8a3d1752' id='98aab8b9'/>
    <typedef-decl name='plait_expr' type-id='3e6e2811' id='65cac860'/>
    <typedef-decl name='plait_fault' type-id='89d86daa' id='73fbe7dd'/>
    <typedef-decl name='plait_file_visitor' type-id='c5b10f3a' id='fcaa7e5c'/>
    <typedef-decl name='plait_fill_fn' type-id='61eda458' id='bf81649f'/>
    <typedef-decl name='plait_graph' type-id='fc60602e' id='82662759'/>
    <typedef-decl name='plait_host' type-id='7ef5ec50' id='6d4e49f5'/>
    <typedef-decl name='plait_instr' type-id='af132054' id='78343077'/>
    <typedef-decl name='plait_job' type-id='e2593769' id='ffcd17c2'/>
    <typedef-decl name='plait_model' type-id='1b49ed73' id='8cf13948'/>
    <typedef-decl name='plait_new_weight' type-id='2083b7d1' id='baa0e3fc'/>
    <typedef-decl name='plait_node' type-id='c8cfc4d2' id='a76ec35b'/>
    <typedef-decl name='plait_node_spec' type-id='937fbb60' id='6a18f79f'/>
    <typedef-decl name='plait_op' type-id='56b04661' id='f8bd2dd4'/>
    <typedef-decl name='plait_option' type-id='e3ffbb8b' id='9621f4c6'/>
    <typedef-decl name='plait_options' type-id='e394e768' id='0c7438ef'/>
    <typedef-decl name='plait_order' type-id='9c313c2d' id='a0bc1ced'/>
    <typedef-decl name='plait_overridable' type-id='b167d923' id='ddd7869c'/>
    <typedef-decl name='plait_pack_fn' type-id='259b2bb8' id='a5b3f03b'/>
    <typedef-decl name='plait_pass' type-id='bb1c3857' id='1882a00e'/>
    <typedef-decl name='plait_pass_call' type-id='a21b4378' id='f86c29d3'/>
    <typedef-decl name='plait_place_fn' type-id='9514c3d4' id='4409ecc7'/>
    <typedef-decl name='plait_plan' type-id='6c51f52d' id='892bec24'/>
    <typedef-decl name='plait_plugin' type-id='47ce6c61' id='8a9d5760'/>
    <typedef-decl name='plait_plugin_visitor' type-id='6def3fe7' id='cf8b6369'/>
    <typedef-decl name='plait_port' type-id='f9daf591' id='0e12e094'/>
    <typedef-decl name='plait_prepare' type-id='1cbd4fe5' id='edb3771e'/>
    <typedef-decl name='plait_provider' type-id='7271d103' id='9d6f9dfa'/>
    <typedef-decl name='plait_reduction' type-id='c85ea39b' id='62937a24'/>
    <typedef-decl name='plait_report' type-id='62e446a4' id='f0a9c235'/>
    <typedef-decl name='plait_reverse' type-id='b2714cb8' id='e82c31bf'/>
    <typedef-decl name='plait_run' type-id='354ebb3f' id='1a73c02c'/>
    <typedef-decl name='plait_score' type-id='6c8f3cf4' id='1e7fefa7'/>
    <typedef-decl name='plait_segment_fn' type-id='1744ec29' id='6d57c2d1'/>
    <typedef-decl name='plait_selection' type-id='100b46a0' id='4e1db5ff'/>
    <typedef-decl name='plait_setting_visitor' type-id='194bf982' id='8b448bb8'/>
    <typedef-decl name='plait_shape' type-id='187b4923' id='8fd64dd4'/>
    <typedef-decl name='plait_size_label' type-id='f5de3736' id='2b2e9137'/>
    <typedef-decl name='plait_source' type-id='8ec6b7cb' id='ffd5772e'/>
    <typedef-decl name='plait_span' type-id='7f44ecde' id='857be73f'/>
    <typedef-decl name='plait_status' type-id='3ff5601b' id='11aabdbd'/>
    <typedef-decl name='plait_step_report' type-id='c923331f' id='7d2c1678'/>
    <typedef-decl name='plait_task_fn' type-id='dc62c7f4' id='aa74046f'/>
    <typedef-decl name='plait_tensor' type-id='452ca53f' id='6beec422'/>
    <typedef-decl name='plait_trainer' type-id='b095ce2b' id='b86c32d8'/>
    <typedef-decl name='plait_training' type-id='a57faddc' id='d616d5dd'/>
    <typedef-decl name='plait_type' type-id='2f8730f6' id='bccd0153'/>
    <typedef-decl name='plait_value' type-id='321e9fa7' id='0b4db448'/>
    <typedef-decl name='plait_view' type-id='c0d5faf7' id='a454e29e'/>
    <typedef-decl name='plait_write_call' type-id='f63fecfe' id='8c1abb03'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint16_t' type-id='253c2d2a' id='149c6638'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='128' id='c1c22e6c'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='192' id='c5bff621'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eed'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eec'/>
    <pointer-type-def type-id='8cb917cd' size-in-bits='64' id='4a89d9a9'/>
    <pointer-type-def type-id='12fd1720' size-in-bits='64' id='a7445df2'/>
    <pointer-type-def type-id='777c96c6' size-in-bits='64' id='23f9ac08'/>
    <pointer-type-def type-id='cff1f329' size-in-bits='64' id='9798000d'/>
    <pointer-type-def type-id='30eaa740' size-in-bits='64' id='2286f73a'/>
    <pointer-type-def type-id='9b3b543e' size-in-bits='64' id='0bec2760'/>
    <pointer-type-def type-id='8e7192fe' size-in-bits='64' id='e7ec0aa0'/>
    <pointer-type-def type-id='838619b0' size-in-bits='64' id='8c598822'/>
    <pointer-type-def type-id='c894953d' size-in-bits='64' id='d8e6b335'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <pointer-type-def type-id='666e5dc1' size-in-bits='64' id='b621ed0d'/>
    <pointer-type-def type-id='17b9a3e2' size-in-bits='64' id='af9d31c4'/>
    <qualified-type-def type-id='c894953d' const='yes' id='4ab96a04'/>
    <pointer-type-def type-id='4ab96a04' size-in-bits='64' id='cfe2266a'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <pointer-type-def type-id='403dbc71' size-in-bits='64' id='e5f872ed'/>
    <pointer-type-def type-id='6285633a' size-in-bits='64' id='db7bea54'/>
    <pointer-type-def type-id='dd521d81' size-in-bits='64' id='88e952e5'/>
    <pointer-type-def type-id='970dc201' size-in-bits='64' id='7a913bf5'/>
    <pointer-type-def type-id='69eb6da8' size-in-bits='64' id='e670c3ea'/>
    <pointer-type-def type-id='efb5ddd9' size-in-bits='64' id='ab2e89ad'/>
    <pointer-type-def type-id='414b90b8' size-in-bits='64' id='ee116482'/>
    <pointer-type-def type-id='09bc6d24' size-in-bits='64' id='8f949646'/>
    <pointer-type-def type-id='ee0042e1' size-in-bits='64' id='210f3c1d'/>
    <pointer-type-def type-id='482b4a22' size-in-bits='64' id='ed95e6c4'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' size-in-bits='64' id='1f526493'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <qualified-type-def type-id='58db8804' const='yes' id='4b1f3a14'/>
    <pointer-type-def type-id='4b1f3a14' size-in-bits='64' id='8028af9a'/>
    <pointer-type-def type-id='4b3bf95d' size-in-bits='64' id='0eb9d1c1'/>
    <qualified-type-def type-id='00627ffd' const='yes' id='f077d12d'/>
    <pointer-type-def type-id='f077d12d' size-in-bits='64' id='939e0e05'/>
    <qualified-type-def type-id='2a910ffb' const='yes' id='483ebc6b'/>
    <pointer-type-def type-id='483ebc6b' size-in-bits='64' id='fbc25a53'/>
    <qualified-type-def type-id='8ace850a' const='yes' id='192ea5da'/>
    <pointer-type-def type-id='192ea5da' size-in-bits='64' id='946f38d0'/>
    <qualified-type-def type-id='bbbc3865' const='yes' id='24c0e235'/>
    <pointer-type-def type-id='24c0e235' size-in-bits='64' id='faa3f6cd'/>
    <pointer-type-def type-id='fdc799f6' size-in-bits='64' id='b2ee0b78'/>
    <qualified-type-def type-id='0b257139' const='yes' id='83b8e529'/>
    <pointer-type-def type-id='83b8e529' size-in-bits='64' id='5f1083b9'/>
    <qualified-type-def type-id='14b864ef' const='yes' id='4a50f3bf'/>
    <pointer-type-def type-id='4a50f3bf' size-in-bits='64' id='926f738f'/>
    <qualified-type-def type-id='98aab8b9' const='yes' id='7ad12c09'/>
    <pointer-type-def type-id='7ad12c09' size-in-bits='64' id='7a487b19'/>
    <qualified-type-def type-id='73fbe7dd' const='yes' id='7324abed'/>
    <pointer-type-def type-id='7324abed' size-in-bits='64' id='09ba6a45'/>
    <qualified-type-def type-id='82662759' const='yes' id='bf24c5e9'/>
    <pointer-type-def type-id='bf24c5e9' size-in-bits='64' id='a9e351f9'/>
    <qualified-type-def type-id='6d4e49f5' const='yes' id='c21e26a5'/>
    <pointer-type-def type-id='c21e26a5' size-in-bits='64' id='2476b31d'/>
    <pointer-type-def type-id='3f633ec0' size-in-bits='64' id='18201722'/>
    <qualified-type-def type-id='8cf13948' const='yes' id='098f3358'/>
    <pointer-type-def type-id='098f3358' size-in-bits='64' id='7e6dfc76'/>
    <qualified-type-def type-id='baa0e3fc' const='yes' id='b2dce2ec'/>
    <pointer-type-def type-id='b2dce2ec' size-in-bits='64' id='57b8fdb2'/>
    <qualified-type-def type-id='a76ec35b' const='yes' id='c51e02cb'/>
    <pointer-type-def type-id='c51e02cb' size-in-bits='64' id='2f3e8833'/>
    <qualified-type-def type-id='6a18f79f' const='yes' id='46411a8f'/>
    <pointer-type-def type-id='46411a8f' size-in-bits='64' id='3d7cf1bf'/>
    <qualified-type-def type-id='f8bd2dd4' const='yes' id='fb4f4e64'/>
    <pointer-type-def type-id='fb4f4e64' size-in-bits='64' id='ebd844ca'/>
    <pointer-type-def type-id='7ff8572b' size-in-bits='64' id='b4e3df77'/>
    <pointer-type-def type-id='7d129405' size-in-bits='64' id='2937aa31'/>
    <qualified-type-def type-id='ebd844ca' const='yes' id='dafea795'/>
    <pointer-type-def type-id='dafea795' size-in-bits='64' id='7de211ad'/>
    <qualified-type-def type-id='9621f4c6' const='yes' id='3f09ebf6'/>
    <pointer-type-def type-id='3f09ebf6' size-in-bits='64' id='189e4b54'/>
    <qualified-type-def type-id='0c7438ef' const='yes' id='c19dc25f'/>
    <pointer-type-def type-id='c19dc25f' size-in-bits='64' id='40591e2f'/>
    <qualified-type-def type-id='ddd7869c' const='yes' id='68a1abcc'/>
    <pointer-type-def type-id='68a1abcc' size-in-bits='64' id='9c819b12'/>
    <qualified-type-def type-id='1882a00e' const='yes' id='0f1b519e'/>
    <pointer-type-def type-id='0f1b519e' size-in-bits='64' id='7c019e5c'/>
    <qualified-type-def type-id='f86c29d3' const='yes' id='eaf076e3'/>
    <pointer-type-def type-id='eaf076e3' size-in-bits='64' id='a18afe6b'/>
    <qualified-type-def type-id='892bec24' const='yes' id='a1f11a34'/>
    <pointer-type-def type-id='a1f11a34' size-in-bits='64' id='0c8c1d3a'/>
    <qualified-type-def type-id='8a9d5760' const='yes' id='c0130f50'/>
    <pointer-type-def type-id='c0130f50' size-in-bits='64' id='d8015d0e'/>
    <qualified-type-def type-id='edb3771e' const='yes' id='792b696e'/>
    <pointer-type-def type-id='792b696e' size-in-bits='64' id='0356b60c'/>
    <qualified-type-def type-id='9d6f9dfa' const='yes' id='2a80b96a'/>
    <pointer-type-def type-id='2a80b96a' size-in-bits='64' id='28a39fc0'/>
    <qualified-type-def type-id='e82c31bf' const='yes' id='9608e10f'/>
    <pointer-type-def type-id='9608e10f' size-in-bits='64' id='54fa6d3f'/>
    <qualified-type-def type-id='1a73c02c' const='yes' id='1b82037c'/>
    <pointer-type-def type-id='1b82037c' size-in-bits='64' id='a3ab4062'/>
    <qualified-type-def type-id='4e1db5ff' const='yes' id='a1c9cecf'/>
    <pointer-type-def type-id='a1c9cecf' size-in-bits='64' id='95b0b27f'/>
    <qualified-type-def type-id='8fd64dd4' const='yes' id='b2254024'/>
    <pointer-type-def type-id='b2254024' size-in-bits='64' id='7ea3d60a'/>
    <qualified-type-def type-id='2b2e9137' const='yes' id='51d1b147'/>
    <pointer-type-def type-id='51d1b147' size-in-bits='64' id='3a1a4e97'/>
    <qualified-type-def type-id='ffd5772e' const='yes' id='2c3421be'/>
    <pointer-type-def type-id='2c3421be' size-in-bits='64' id='2a10dbfc'/>
    <pointer-type-def type-id='ea5c03e2' size-in-bits='64' id='9b21fc1c'/>
    <qualified-type-def type-id='857be73f' const='yes' id='fef0a7af'/>
    <pointer-type-def type-id='fef0a7af' size-in-bits='64' id='d9d7b65f'/>
    <qualified-type-def type-id='7d2c1678' const='yes' id='eb368308'/>
    <pointer-type-def type-id='eb368308' size-in-bits='64' id='68d06e86'/>
    <qualified-type-def type-id='68d06e86' const='yes' id='09478139'/>
    <pointer-type-def type-id='09478139' size-in-bits='64' id='ae9030e9'/>
    <qualified-type-def type-id='6beec422' const='yes' id='3af5e932'/>
    <pointer-type-def type-id='3af5e932' size-in-bits='64' id='e91df0c8'/>
    <pointer-type-def type-id='947343ea' size-in-bits='64' id='063ea2d4'/>
    <qualified-type-def type-id='e91df0c8' const='yes' id='e221e91b'/>
    <pointer-type-def type-id='e221e91b' size-in-bits='64' id='2c621823'/>
    <pointer-type-def type-id='e91df0c8' size-in-bits='64' id='dc2233c6'/>
    <qualified-type-def type-id='b86c32d8' const='yes' id='e92dd5c8'/>
    <pointer-type-def type-id='e92dd5c8' size-in-bits='64' id='f527b2c6'/>
    <qualified-type-def type-id='d616d5dd' const='yes' id='c915718d'/>
    <pointer-type-def type-id='c915718d' size-in-bits='64' id='33c1e9e5'/>
    <qualified-type-def type-id='bccd0153' const='yes' id='35f20fe3'/>
    <pointer-type-def type-id='35f20fe3' size-in-bits='64' id='b50ed96b'/>
    <pointer-type-def type-id='8e2094d0' size-in-bits='64' id='07e148aa'/>
    <pointer-type-def type-id='8f66c5c8' size-in-bits='64' id='e6d905e2'/>
    <pointer-type-def type-id='cc1c1adf' size-in-bits='64' id='544e8f53'/>
    <qualified-type-def type-id='b50ed96b' const='yes' id='b1432920'/>
    <pointer-type-def type-id='b1432920' size-in-bits='64' id='16b99abe'/>
    <qualified-type-def type-id='0b4db448' const='yes' id='c67457d8'/>
    <pointer-type-def type-id='c67457d8' size-in-bits='64' id='5b2671f6'/>
    <qualified-type-def type-id='8c1abb03' const='yes' id='11b6b1f3'/>
    <pointer-type-def type-id='11b6b1f3' size-in-bits='64' id='bb99f89b'/>
    <pointer-type-def type-id='a0eb0f08' size-in-bits='64' id='7408d286'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <pointer-type-def type-id='9da381c4' size-in-bits='64' id='cb785ebf'/>
    <pointer-type-def type-id='ab71ce65' size-in-bits='64' id='3b5f2965'/>
    <pointer-type-def type-id='bedd43b2' size-in-bits='64' id='ab94fed0'/>
    <pointer-type-def type-id='b87ecb30' size-in-bits='64' id='8f8b0896'/>
    <pointer-type-def type-id='e4e5fde1' size-in-bits='64' id='8f8b0897'/>
    <qualified-type-def type-id='8f8b0897' const='yes' id='61a32189'/>
    <pointer-type-def type-id='61a32189' size-in-bits='64' id='56cdf399'/>
    <pointer-type-def type-id='2f2e400a' size-in-bits='64' id='89cc2768'/>
    <pointer-type-def type-id='1136a0eb' size-in-bits='64' id='6af170ab'/>
    <pointer-type-def type-id='81eec18a' size-in-bits='64' id='dc824d88'/>
    <pointer-type-def type-id='bbbc3865' size-in-bits='64' id='dc824d89'/>
    <pointer-type-def type-id='21888160' size-in-bits='64' id='c4ae41b6'/>
    <pointer-type-def type-id='6222424f' size-in-bits='64' id='76db3407'/>
    <pointer-type-def type-id='f806c4ba' size-in-bits='64' id='76db3408'/>
    <pointer-type-def type-id='c5c1f898' size-in-bits='64' id='acc2600e'/>
    <pointer-type-def type-id='89dd0738' size-in-bits='64' id='f2b2426e'/>
    <pointer-type-def type-id='8a3d1752' size-in-bits='64' id='ea4b7b70'/>
    <pointer-type-def type-id='3e6e2811' size-in-bits='64' id='0473ea39'/>
    <pointer-type-def type-id='65cac860' size-in-bits='64' id='0473ea3a'/>
    <pointer-type-def type-id='89d86daa' size-in-bits='64' id='74d2c1a8'/>
    <pointer-type-def type-id='82662759' size-in-bits='64' id='81ea0194'/>
    <pointer-type-def type-id='d87a9cfa' size-in-bits='64' id='f299f974'/>
    <pointer-type-def type-id='dd674957' size-in-bits='64' id='46b9fe5b'/>
    <pointer-type-def type-id='bf03268c' size-in-bits='64' id='28c46d2e'/>
    <pointer-type-def type-id='7ef5ec50' size-in-bits='64' id='b0a9b9f6'/>
    <pointer-type-def type-id='d3e63987' size-in-bits='64' id='898a4c1f'/>
    <pointer-type-def type-id='af132054' size-in-bits='64' id='3e17be33'/>
    <pointer-type-def type-id='78343077' size-in-bits='64' id='3e17be32'/>
    <pointer-type-def type-id='e2593769' size-in-bits='64' id='37e264d1'/>
    <pointer-type-def type-id='ffcd17c2' size-in-bits='64' id='37e264d2'/>
    <qualified-type-def type-id='37e264d2' const='yes' id='d569692e'/>
    <pointer-type-def type-id='d569692e' size-in-bits='64' id='f8f0514c'/>
    <pointer-type-def type-id='86d47a92' size-in-bits='64' id='1c10b730'/>
    <pointer-type-def type-id='8cf13948' size-in-bits='64' id='ee44d2a3'/>
    <pointer-type-def type-id='bad49385' size-in-bits='64' id='227b5719'/>
    <pointer-type-def type-id='f53cb1e7' size-in-bits='64' id='a05267b3'/>
    <pointer-type-def type-id='139e30f0' size-in-bits='64' id='a39e3bfa'/>
    <pointer-type-def type-id='f243835b' size-in-bits='64' id='ff655067'/>
    <pointer-type-def type-id='8a7b3b86' size-in-bits='64' id='f8d00ad8'/>
    <pointer-type-def type-id='2083b7d1' size-in-bits='64' id='c3631969'/>
    <pointer-type-def type-id='a76ec35b' size-in-bits='64' id='2423ffd0'/>
    <pointer-type-def type-id='b84ae7f3' size-in-bits='64' id='4667942f'/>
    <pointer-type-def type-id='6845c907' size-in-bits='64' id='eb6f5c6b'/>
    <pointer-type-def type-id='80a675fa' size-in-bits='64' id='ae3df634'/>
    <pointer-type-def type-id='7f41b330' size-in-bits='64' id='793fafda'/>
    <pointer-type-def type-id='570789aa' size-in-bits='64' id='af762044'/>
    <pointer-type-def type-id='21c3a59c' size-in-bits='64' id='b45b46c6'/>
    <qualified-type-def type-id='2423ffd0' const='yes' id='fbc3e2e3'/>
    <pointer-type-def type-id='fbc3e2e3' size-in-bits='64' id='1e5e026b'/>
    <pointer-type-def type-id='937fbb60' size-in-bits='64' id='84c62d06'/>
    <pointer-type-def type-id='56b04661' size-in-bits='64' id='9faddf09'/>
    <pointer-type-def type-id='e3ffbb8b' size-in-bits='64' id='9219d17b'/>
    <pointer-type-def type-id='b167d923' size-in-bits='64' id='4a35f7b3'/>
    <pointer-type-def type-id='bb1c3857' size-in-bits='64' id='f4b2e96f'/>
    <pointer-type-def type-id='a21b4378' size-in-bits='64' id='0b0d507e'/>
    <pointer-type-def type-id='62797611' size-in-bits='64' id='6f204b89'/>
    <pointer-type-def type-id='892bec24' size-in-bits='64' id='c9e28d8d'/>
    <pointer-type-def type-id='8bfc0142' size-in-bits='64' id='8587e4a0'/>
    <pointer-type-def type-id='47ce6c61' size-in-bits='64' id='54cca3e9'/>
    <pointer-type-def type-id='f9daf591' size-in-bits='64' id='29dbd399'/>
    <pointer-type-def type-id='0e12e094' size-in-bits='64' id='29dbd39a'/>
    <qualified-type-def type-id='29dbd39a' const='yes' id='42eb2f36'/>
    <pointer-type-def type-id='42eb2f36' size-in-bits='64' id='743b2914'/>
    <pointer-type-def type-id='1cbd4fe5' size-in-bits='64' id='848a8c95'/>
    <pointer-type-def type-id='edb3771e' size-in-bits='64' id='848a8c96'/>
    <pointer-type-def type-id='487e7233' size-in-bits='64' id='24801ea3'/>
    <pointer-type-def type-id='7271d103' size-in-bits='64' id='44279593'/>
    <pointer-type-def type-id='3f824fa9' size-in-bits='64' id='d1ee5171'/>
    <pointer-type-def type-id='c85ea39b' size-in-bits='64' id='dac5b36b'/>
    <pointer-type-def type-id='62937a24' size-in-bits='64' id='dac5b36c'/>
    <pointer-type-def type-id='62e446a4' size-in-bits='64' id='ed5d1b82'/>
    <pointer-type-def type-id='f0a9c235' size-in-bits='64' id='ed5d1b83'/>
    <pointer-type-def type-id='3f930a0d' size-in-bits='64' id='a36195d9'/>
    <pointer-type-def type-id='ed5d1b82' size-in-bits='64' id='51928978'/>
    <pointer-type-def type-id='b2714cb8' size-in-bits='64' id='bdd6428e'/>
    <pointer-type-def type-id='354ebb3f' size-in-bits='64' id='65d425b7'/>
    <pointer-type-def type-id='6c8f3cf4' size-in-bits='64' id='4a7ac622'/>
    <pointer-type-def type-id='1e7fefa7' size-in-bits='64' id='4a7ac623'/>
    <pointer-type-def type-id='100b46a0' size-in-bits='64' id='7282d0d6'/>
    <pointer-type-def type-id='187b4923' size-in-bits='64' id='5ec5f7f3'/>
    <pointer-type-def type-id='f5de3736' size-in-bits='64' id='5915978c'/>
    <pointer-type-def type-id='8ec6b7cb' size-in-bits='64' id='0f996cab'/>
    <pointer-type-def type-id='7f44ecde' size-in-bits='64' id='53922334'/>
    <pointer-type-def type-id='c923331f' size-in-bits='64' id='a0a806c7'/>
    <pointer-type-def type-id='452ca53f' size-in-bits='64' id='13f88d18'/>
    <pointer-type-def type-id='6beec422' size-in-bits='64' id='13f88d17'/>
    <qualified-type-def type-id='13f88d17' const='yes' id='d91c5f44'/>
    <pointer-type-def type-id='d91c5f44' size-in-bits='64' id='35aa3a2a'/>
    <pointer-type-def type-id='b86c32d8' size-in-bits='64' id='acb21f0b'/>
    <pointer-type-def type-id='cbadfe77' size-in-bits='64' id='4346bfb3'/>
    <pointer-type-def type-id='6dfcf066' size-in-bits='64' id='9d5d3698'/>
    <pointer-type-def type-id='a57faddc' size-in-bits='64' id='5bab822a'/>
    <pointer-type-def type-id='2f8730f6' size-in-bits='64' id='2c0447ac'/>
    <pointer-type-def type-id='bccd0153' size-in-bits='64' id='2c0447ad'/>
    <qualified-type-def type-id='2c0447ad' const='yes' id='52b6ae57'/>
    <pointer-type-def type-id='52b6ae57' size-in-bits='64' id='b294aec7'/>
    <pointer-type-def type-id='0b4db448' size-in-bits='64' id='c371cbbf'/>
    <pointer-type-def type-id='2cc64f8f' size-in-bits='64' id='222adacb'/>
    <pointer-type-def type-id='52d2ff01' size-in-bits='64' id='0690f13d'/>
    <pointer-type-def type-id='e0f1ab0a' size-in-bits='64' id='9155b8bc'/>
    <pointer-type-def type-id='7d455b14' size-in-bits='64' id='24559476'/>
    <pointer-type-def type-id='b28589b4' size-in-bits='64' id='21827646'/>
    <qualified-type-def type-id='c371cbbf' const='yes' id='ca34874c'/>
    <pointer-type-def type-id='ca34874c' size-in-bits='64' id='b6b12592'/>
    <pointer-type-def type-id='c371cbbf' size-in-bits='64' id='41237b8f'/>
    <pointer-type-def type-id='c0d5faf7' size-in-bits='64' id='ee6413ff'/>
    <pointer-type-def type-id='a454e29e' size-in-bits='64' id='ee641400'/>
    <pointer-type-def type-id='f63fecfe' size-in-bits='64' id='44841744'/>
    <pointer-type-def type-id='8f15a569' size-in-bits='64' id='975977f1'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='276427e1' size-in-bits='64' id='1db260e5'/>
    <pointer-type-def type-id='0c320b49' size-in-bits='64' id='6e33aab5'/>
    <pointer-type-def type-id='3cca3e74' size-in-bits='64' id='a585ac86'/>
    <pointer-type-def type-id='fc4687a1' size-in-bits='64' id='d43b43c5'/>
    <pointer-type-def type-id='d6e22ff1' size-in-bits='64' id='2090981d'/>
    <pointer-type-def type-id='823ff866' size-in-bits='64' id='eee24b90'/>
    <pointer-type-def type-id='81172fcc' size-in-bits='64' id='6bc4ea9e'/>
    <pointer-type-def type-id='9c071e88' size-in-bits='64' id='91130b2a'/>
    <pointer-type-def type-id='2c3b7c7d' size-in-bits='64' id='55053979'/>
    <pointer-type-def type-id='d6e22ff2' size-in-bits='64' id='2090981e'/>
    <pointer-type-def type-id='9cc3d87c' size-in-bits='64' id='6642426f'/>
    <pointer-type-def type-id='3143b44a' size-in-bits='64' id='eceedd1c'/>
    <pointer-type-def type-id='70f35dbf' size-in-bits='64' id='ee447a6b'/>
    <pointer-type-def type-id='aa23af75' size-in-bits='64' id='368d6b51'/>
    <pointer-type-def type-id='b2a7697f' size-in-bits='64' id='6888b083'/>
    <pointer-type-def type-id='5113b296' size-in-bits='64' id='70487b28'/>
    <pointer-type-def type-id='bb4a4380' size-in-bits='64' id='3623e87a'/>
    <pointer-type-def type-id='76093155' size-in-bits='64' id='50c44c61'/>
    <pointer-type-def type-id='ed7b0742' size-in-bits='64' id='26582094'/>
    <pointer-type-def type-id='ae38dd99' size-in-bits='64' id='65dfd365'/>
    <pointer-type-def type-id='ebcebc2b' size-in-bits='64' id='3d305fdf'/>
    <pointer-type-def type-id='6aa1dadf' size-in-bits='64' id='df7256eb'/>
    <pointer-type-def type-id='d43d1c25' size-in-bits='64' id='5896f381'/>
    <pointer-type-def type-id='6beb2657' size-in-bits='64' id='edae5fc3'/>
    <pointer-type-def type-id='72e72e1c' size-in-bits='64' id='480c2ad6'/>
    <pointer-type-def type-id='a9164bc3' size-in-bits='64' id='bd35a4a7'/>
    <pointer-type-def type-id='b03b0b0b' size-in-bits='64' id='b5010467'/>
    <pointer-type-def type-id='c78c2f9a' size-in-bits='64' id='38980ca4'/>
    <pointer-type-def type-id='ff59482f' size-in-bits='64' id='bfd47c83'/>
    <pointer-type-def type-id='9cc3d87d' size-in-bits='64' id='6642426e'/>
    <pointer-type-def type-id='509aeb14' size-in-bits='64' id='2dd03996'/>
    <pointer-type-def type-id='b52c0b75' size-in-bits='64' id='20c69e59'/>
    <pointer-type-def type-id='25102c25' size-in-bits='64' id='90aade91'/>
    <pointer-type-def type-id='16c57847' size-in-bits='64' id='357b34bb'/>
    <pointer-type-def type-id='f3c1b39d' size-in-bits='64' id='684077b1'/>
    <pointer-type-def type-id='727859f2' size-in-bits='64' id='545cc0f4'/>
    <pointer-type-def type-id='9c501049' size-in-bits='64' id='0a96bdd5'/>
    <pointer-type-def type-id='13cfe85d' size-in-bits='64' id='bbcffc99'/>
    <pointer-type-def type-id='9f96ea5a' size-in-bits='64' id='709d29a4'/>
    <pointer-type-def type-id='b2a76980' size-in-bits='64' id='6888b084'/>
    <pointer-type-def type-id='fd9f80c7' size-in-bits='64' id='cab920f3'/>
    <pointer-type-def type-id='1fa989db' size-in-bits='64' id='1e8c9ca7'/>
    <pointer-type-def type-id='740966a1' size-in-bits='64' id='62f354c5'/>
    <pointer-type-def type-id='cb6a3334' size-in-bits='64' id='9805bd8e'/>
    <pointer-type-def type-id='08dc6890' size-in-bits='64' id='705415aa'/>
    <pointer-type-def type-id='a40edeb6' size-in-bits='64' id='5052b570'/>
    <pointer-type-def type-id='20f41097' size-in-bits='64' id='a7aad89b'/>
    <pointer-type-def type-id='228689a1' size-in-bits='64' id='4435719d'/>
    <pointer-type-def type-id='320d5d33' size-in-bits='64' id='6c638d8f'/>
    <pointer-type-def type-id='2c360ee4' size-in-bits='64' id='c81225f6'/>
    <pointer-type-def type-id='6752000f' size-in-bits='64' id='39faaf6b'/>
    <pointer-type-def type-id='87307328' size-in-bits='64' id='0af6c2f2'/>
    <pointer-type-def type-id='e12579cd' size-in-bits='64' id='6a24e881'/>
    <pointer-type-def type-id='10e35afa' size-in-bits='64' id='197e0984'/>
    <pointer-type-def type-id='dec99810' size-in-bits='64' id='3ac72172'/>
    <pointer-type-def type-id='53e9e09b' size-in-bits='64' id='3ebfff6f'/>
    <pointer-type-def type-id='482f9eac' size-in-bits='64' id='f47aaf56'/>
    <pointer-type-def type-id='79c2ffa7' size-in-bits='64' id='04d63743'/>
    <pointer-type-def type-id='313a298d' size-in-bits='64' id='b4459951'/>
    <pointer-type-def type-id='d2be7cbd' size-in-bits='64' id='941d2f21'/>
    <pointer-type-def type-id='7990c478' size-in-bits='64' id='194bf982'/>
    <pointer-type-def type-id='61e0a637' size-in-bits='64' id='f13cc16b'/>
    <pointer-type-def type-id='505b03bd' size-in-bits='64' id='1a7bf901'/>
    <pointer-type-def type-id='a98b32e0' size-in-bits='64' id='c5b10f3a'/>
    <pointer-type-def type-id='7d25bb3f' size-in-bits='64' id='2be206c3'/>
    <pointer-type-def type-id='5fa0d98e' size-in-bits='64' id='259b2bb8'/>
    <pointer-type-def type-id='aa26cca2' size-in-bits='64' id='9514c3d4'/>
    <pointer-type-def type-id='4b9d791e' size-in-bits='64' id='61eda458'/>
    <pointer-type-def type-id='6ace43f5' size-in-bits='64' id='1744ec29'/>
    <pointer-type-def type-id='e1c37a62' size-in-bits='64' id='a4391e2c'/>
    <pointer-type-def type-id='d9e01b54' size-in-bits='64' id='060c374e'/>
    <pointer-type-def type-id='96ee24a5' size-in-bits='64' id='585e1de9'/>
    <pointer-type-def type-id='a4dc031f' size-in-bits='64' id='1938e4f3'/>
    <pointer-type-def type-id='8fad628b' size-in-bits='64' id='3368e55f'/>
    <pointer-type-def type-id='add6e811' size-in-bits='64' id='84812415'/>
    <pointer-type-def type-id='61480ae3' size-in-bits='64' id='8f1e1c27'/>
    <pointer-type-def type-id='4cb04044' size-in-bits='64' id='80332e7e'/>
    <pointer-type-def type-id='096fe55f' size-in-bits='64' id='a0babed3'/>
    <pointer-type-def type-id='0cee9a7b' size-in-bits='64' id='002bf6ef'/>
    <pointer-type-def type-id='7cb32a81' size-in-bits='64' id='3d92cf35'/>
    <pointer-type-def type-id='ec72f34c' size-in-bits='64' id='391b5206'/>
    <pointer-type-def type-id='3fd0fa10' size-in-bits='64' id='91ce83aa'/>
    <pointer-type-def type-id='0aa24224' size-in-bits='64' id='db5a1d2e'/>
    <pointer-type-def type-id='12294341' size-in-bits='64' id='73d2d2e5'/>
    <pointer-type-def type-id='2b76f38b' size-in-bits='64' id='996cf727'/>
    <pointer-type-def type-id='d4fe0ed4' size-in-bits='64' id='500389be'/>
    <pointer-type-def type-id='70c36bb1' size-in-bits='64' id='de1be3e5'/>
    <pointer-type-def type-id='d9c34bf0' size-in-bits='64' id='2280d5e2'/>
    <pointer-type-def type-id='ee51819c' size-in-bits='64' id='33460076'/>
    <pointer-type-def type-id='da3e62f8' size-in-bits='64' id='f35a7112'/>
    <pointer-type-def type-id='1780940c' size-in-bits='64' id='3d30cc26'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='d1d2592b' size-in-bits='64' id='6def3fe7'/>
    <pointer-type-def type-id='2922fb19' size-in-bits='64' id='1ed1e4cd'/>
    <pointer-type-def type-id='8570a21a' size-in-bits='64' id='dc62c7f4'/>
    <pointer-type-def type-id='c039af2e' size-in-bits='64' id='debb4ee8'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='2978d83f' size-in-bits='64' id='6574ca3b'/>
    <pointer-type-def type-id='efe58a6a' size-in-bits='64' id='d9a82844'/>
    <pointer-type-def type-id='40df21c9' size-in-bits='64' id='297f4d3d'/>
    <pointer-type-def type-id='58c06771' size-in-bits='64' id='23c188cd'/>
    <pointer-type-def type-id='85334400' size-in-bits='64' id='13cd302a'/>
    <pointer-type-def type-id='6f9ff6c3' size-in-bits='64' id='d2e2bc4f'/>
    <pointer-type-def type-id='8a459ee4' size-in-bits='64' id='3e413b86'/>
    <pointer-type-def type-id='1fba0dbc' size-in-bits='64' id='7fe259ce'/>
    <pointer-type-def type-id='3b757b4a' size-in-bits='64' id='0bc7c9b4'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='plait_graph' is-struct='yes' visibility='default' is-declaration-only='yes' id='fc60602e'/>
    <class-decl name='plait_model' is-struct='yes' visibility='default' is-declaration-only='yes' id='1b49ed73'/>
    <class-decl name='plait_node' is-struct='yes' visibility='default' is-declaration-only='yes' id='c8cfc4d2'/>
    <class-decl name='plait_options' is-struct='yes' visibility='default' is-declaration-only='yes' id='e394e768'/>
    <class-decl name='plait_plan' is-struct='yes' visibility='default' is-declaration-only='yes' id='6c51f52d'/>
    <class-decl name='plait_trainer' is-struct='yes' visibility='default' is-declaration-only='yes' id='b095ce2b'/>
    <class-decl name='plait_value' is-struct='yes' visibility='default' is-declaration-only='yes' id='321e9fa7'/>
    <type-decl name='void' id='48b5725f'/>
    <var-decl name='struct_plait_instr' type-id='3e17be33' mangled-name='struct_plait_instr' visibility='default' elf-symbol-id='struct_plait_instr'/>
    <var-decl name='struct_plait_expr' type-id='0473ea39' mangled-name='struct_plait_expr' visibility='default' elf-symbol-id='struct_plait_expr'/>
    <var-decl name='struct_plait_device' type-id='f2b2426e' mangled-name='struct_plait_device' visibility='default' elf-symbol-id='struct_plait_device'/>
    <var-decl name='struct_plait_overridable' type-id='4a35f7b3' mangled-name='struct_plait_overridable' visibility='default' elf-symbol-id='struct_plait_overridable'/>
    <var-decl name='struct_plait_size_label' type-id='5915978c' mangled-name='struct_plait_size_label' visibility='default' elf-symbol-id='struct_plait_size_label'/>
    <var-decl name='struct_plait_description' type-id='acc2600e' mangled-name='struct_plait_description' visibility='default' elf-symbol-id='struct_plait_description'/>
    <var-decl name='struct_plait_fault' type-id='74d2c1a8' mangled-name='struct_plait_fault' visibility='default' elf-symbol-id='struct_plait_fault'/>
    <var-decl name='struct_plait_check_call' type-id='6af170ab' mangled-name='struct_plait_check_call' visibility='default' elf-symbol-id='struct_plait_check_call'/>
    <var-decl name='struct_plait_inspector' type-id='898a4c1f' mangled-name='struct_plait_inspector' visibility='default' elf-symbol-id='struct_plait_inspector'/>
    <var-decl name='struct_plait_placement' type-id='6f204b89' mangled-name='struct_plait_placement' visibility='default' elf-symbol-id='struct_plait_placement'/>
    <var-decl name='struct_plait_buffer' type-id='8f8b0896' mangled-name='struct_plait_buffer' visibility='default' elf-symbol-id='struct_plait_buffer'/>
    <var-decl name='struct_plait_span' type-id='53922334' mangled-name='struct_plait_span' visibility='default' elf-symbol-id='struct_plait_span'/>
    <var-decl name='struct_plait_job' type-id='37e264d1' mangled-name='struct_plait_job' visibility='default' elf-symbol-id='struct_plait_job'/>
    <var-decl name='struct_plait_plan_api' type-id='8587e4a0' mangled-name='struct_plait_plan_api' visibility='default' elf-symbol-id='struct_plait_plan_api'/>
    <var-decl name='struct_plait_selection' type-id='7282d0d6' mangled-name='struct_plait_selection' visibility='default' elf-symbol-id='struct_plait_selection'/>
    <var-decl name='struct_plait_property' type-id='24801ea3' mangled-name='struct_plait_property' visibility='default' elf-symbol-id='struct_plait_property'/>
    <var-decl name='struct_plait_ranks' type-id='d1ee5171' mangled-name='struct_plait_ranks' visibility='default' elf-symbol-id='struct_plait_ranks'/>
    <var-decl name='struct_plait_write_call' type-id='44841744' mangled-name='struct_plait_write_call' visibility='default' elf-symbol-id='struct_plait_write_call'/>
    <var-decl name='struct_plait_new_weight' type-id='c3631969' mangled-name='struct_plait_new_weight' visibility='default' elf-symbol-id='struct_plait_new_weight'/>
    <var-decl name='struct_plait_writer' type-id='975977f1' mangled-name='struct_plait_writer' visibility='default' elf-symbol-id='struct_plait_writer'/>
    <var-decl name='struct_plait_host' type-id='b0a9b9f6' mangled-name='struct_plait_host' visibility='default' elf-symbol-id='struct_plait_host'/>
    <var-decl name='struct_plait_port' type-id='29dbd399' mangled-name='struct_plait_port' visibility='default' elf-symbol-id='struct_plait_port'/>
    <var-decl name='struct_plait_claim' type-id='dc824d88' mangled-name='struct_plait_claim' visibility='default' elf-symbol-id='struct_plait_claim'/>
    <var-decl name='struct_plait_prepare' type-id='848a8c95' mangled-name='struct_plait_prepare' visibility='default' elf-symbol-id='struct_plait_prepare'/>
    <var-decl name='struct_plait_run' type-id='65d425b7' mangled-name='struct_plait_run' visibility='default' elf-symbol-id='struct_plait_run'/>
    <var-decl name='struct_plait_provider' type-id='44279593' mangled-name='struct_plait_provider' visibility='default' elf-symbol-id='struct_plait_provider'/>
    <var-decl name='struct_plait_attr' type-id='3b5f2965' mangled-name='struct_plait_attr' visibility='default' elf-symbol-id='struct_plait_attr'/>
    <var-decl name='struct_plait_node_spec' type-id='84c62d06' mangled-name='struct_plait_node_spec' visibility='default' elf-symbol-id='struct_plait_node_spec'/>
    <var-decl name='struct_plait_shape' type-id='5ec5f7f3' mangled-name='struct_plait_shape' visibility='default' elf-symbol-id='struct_plait_shape'/>
    <var-decl name='struct_plait_reverse' type-id='bdd6428e' mangled-name='struct_plait_reverse' visibility='default' elf-symbol-id='struct_plait_reverse'/>
    <var-decl name='struct_plait_view' type-id='ee6413ff' mangled-name='struct_plait_view' visibility='default' elf-symbol-id='struct_plait_view'/>
    <var-decl name='struct_plait_reduction' type-id='dac5b36b' mangled-name='struct_plait_reduction' visibility='default' elf-symbol-id='struct_plait_reduction'/>
    <var-decl name='struct_plait_op' type-id='9faddf09' mangled-name='struct_plait_op' visibility='default' elf-symbol-id='struct_plait_op'/>
    <var-decl name='struct_plait_event' type-id='ea4b7b70' mangled-name='struct_plait_event' visibility='default' elf-symbol-id='struct_plait_event'/>
    <var-decl name='struct_plait_config' type-id='c4ae41b6' mangled-name='struct_plait_config' visibility='default' elf-symbol-id='struct_plait_config'/>
    <var-decl name='struct_plait_call' type-id='89cc2768' mangled-name='struct_plait_call' visibility='default' elf-symbol-id='struct_plait_call'/>
    <var-decl name='struct_plait_step_report' type-id='a0a806c7' mangled-name='struct_plait_step_report' visibility='default' elf-symbol-id='struct_plait_step_report'/>
    <var-decl name='struct_plait_report' type-id='ed5d1b82' mangled-name='struct_plait_report' visibility='default' elf-symbol-id='struct_plait_report'/>
    <var-decl name='struct_plait_counters' type-id='76db3407' mangled-name='struct_plait_counters' visibility='default' elf-symbol-id='struct_plait_counters'/>
    <var-decl name='struct_plait_option' type-id='9219d17b' mangled-name='struct_plait_option' visibility='default' elf-symbol-id='struct_plait_option'/>
    <var-decl name='struct_plait_pass_call' type-id='0b0d507e' mangled-name='struct_plait_pass_call' visibility='default' elf-symbol-id='struct_plait_pass_call'/>
    <var-decl name='struct_plait_pass' type-id='f4b2e96f' mangled-name='struct_plait_pass' visibility='default' elf-symbol-id='struct_plait_pass'/>
    <var-decl name='struct_plait_source' type-id='0f996cab' mangled-name='struct_plait_source' visibility='default' elf-symbol-id='struct_plait_source'/>
    <var-decl name='struct_plait_plugin' type-id='54cca3e9' mangled-name='struct_plait_plugin' visibility='default' elf-symbol-id='struct_plait_plugin'/>
    <var-decl name='struct_plait_type' type-id='2c0447ac' mangled-name='struct_plait_type' visibility='default' elf-symbol-id='struct_plait_type'/>
    <var-decl name='struct_plait_tensor' type-id='13f88d18' mangled-name='struct_plait_tensor' visibility='default' elf-symbol-id='struct_plait_tensor'/>
    <var-decl name='struct_plait_list' type-id='1c10b730' mangled-name='struct_plait_list' visibility='default' elf-symbol-id='struct_plait_list'/>
    <var-decl name='struct_plait_training' type-id='5bab822a' mangled-name='struct_plait_training' visibility='default' elf-symbol-id='struct_plait_training'/>
    <var-decl name='struct_plait_batch' type-id='ab94fed0' mangled-name='struct_plait_batch' visibility='default' elf-symbol-id='struct_plait_batch'/>
    <var-decl name='struct_plait_score' type-id='4a7ac622' mangled-name='struct_plait_score' visibility='default' elf-symbol-id='struct_plait_score'/>
    <var-decl name='function_plait_free' type-id='b7f9d8e6' mangled-name='function_plait_free' visibility='default' elf-symbol-id='function_plait_free'/>
    <var-decl name='function_plait_graph_print' type-id='b621ed0d' mangled-name='function_plait_graph_print' visibility='default' elf-symbol-id='function_plait_graph_print'/>
    <var-decl name='function_plait_host_table' type-id='18201722' mangled-name='function_plait_host_table' visibility='default' elf-symbol-id='function_plait_host_table'/>
    <var-decl name='function_plait_last_error' type-id='e5f872ed' mangled-name='function_plait_last_error' visibility='default' elf-symbol-id='function_plait_last_error'/>
    <var-decl name='function_plait_list_plugins' type-id='50c44c61' mangled-name='function_plait_list_plugins' visibility='default' elf-symbol-id='function_plait_list_plugins'/>
    <var-decl name='function_plait_list_settings' type-id='26582094' mangled-name='function_plait_list_settings' visibility='default' elf-symbol-id='function_plait_list_settings'/>
    <var-decl name='function_plait_model_build' type-id='ff655067' mangled-name='function_plait_model_build' visibility='default' elf-symbol-id='function_plait_model_build'/>
    <var-decl name='function_plait_model_compile' type-id='62f354c5' mangled-name='function_plait_model_compile' visibility='default' elf-symbol-id='function_plait_model_compile'/>
    <var-decl name='function_plait_model_counters' type-id='002bf6ef' mangled-name='function_plait_model_counters' visibility='default' elf-symbol-id='function_plait_model_counters'/>
    <var-decl name='function_plait_model_derive' type-id='a05267b3' mangled-name='function_plait_model_derive' visibility='default' elf-symbol-id='function_plait_model_derive'/>
    <var-decl name='function_plait_model_device' type-id='d43b43c5' mangled-name='function_plait_model_device' visibility='default' elf-symbol-id='function_plait_model_device'/>
    <var-decl name='function_plait_model_dim_name' type-id='8f949646' mangled-name='function_plait_model_dim_name' visibility='default' elf-symbol-id='function_plait_model_dim_name'/>
    <var-decl name='function_plait_model_extension' type-id='3e413b86' mangled-name='function_plait_model_extension' visibility='default' elf-symbol-id='function_plait_model_extension'/>
    <var-decl name='function_plait_model_free' type-id='db5a1d2e' mangled-name='function_plait_model_free' visibility='default' elf-symbol-id='function_plait_model_free'/>
    <var-decl name='function_plait_model_graph' type-id='f299f974' mangled-name='function_plait_model_graph' visibility='default' elf-symbol-id='function_plait_model_graph'/>
    <var-decl name='function_plait_model_input_count' type-id='a585ac86' mangled-name='function_plait_model_input_count' visibility='default' elf-symbol-id='function_plait_model_input_count'/>
    <var-decl name='function_plait_model_input_name' type-id='88e952e5' mangled-name='function_plait_model_input_name' visibility='default' elf-symbol-id='function_plait_model_input_name'/>
    <var-decl name='function_plait_model_input_type' type-id='07e148aa' mangled-name='function_plait_model_input_type' visibility='default' elf-symbol-id='function_plait_model_input_type'/>
    <var-decl name='function_plait_model_list_files' type-id='65dfd365' mangled-name='function_plait_model_list_files' visibility='default' elf-symbol-id='function_plait_model_list_files'/>
    <var-decl name='function_plait_model_load' type-id='227b5719' mangled-name='function_plait_model_load' visibility='default' elf-symbol-id='function_plait_model_load'/>
    <var-decl name='function_plait_model_load_bytes' type-id='f8d00ad8' mangled-name='function_plait_model_load_bytes' visibility='default' elf-symbol-id='function_plait_model_load_bytes'/>
    <var-decl name='function_plait_model_output_count' type-id='a585ac86' mangled-name='function_plait_model_output_count' visibility='default' elf-symbol-id='function_plait_model_output_count'/>
    <var-decl name='function_plait_model_output_name' type-id='88e952e5' mangled-name='function_plait_model_output_name' visibility='default' elf-symbol-id='function_plait_model_output_name'/>
    <var-decl name='function_plait_model_output_type' type-id='07e148aa' mangled-name='function_plait_model_output_type' visibility='default' elf-symbol-id='function_plait_model_output_type'/>
    <var-decl name='function_plait_model_parse' type-id='227b5719' mangled-name='function_plait_model_parse' visibility='default' elf-symbol-id='function_plait_model_parse'/>
    <var-decl name='function_plait_model_print_optimised' type-id='af9d31c4' mangled-name='function_plait_model_print_optimised' visibility='default' elf-symbol-id='function_plait_model_print_optimised'/>
    <var-decl name='function_plait_model_read' type-id='cab920f3' mangled-name='function_plait_model_read' visibility='default' elf-symbol-id='function_plait_model_read'/>
    <var-decl name='function_plait_model_report' type-id='a36195d9' mangled-name='function_plait_model_report' visibility='default' elf-symbol-id='function_plait_model_report'/>
    <var-decl name='function_plait_model_run' type-id='1e8c9ca7' mangled-name='function_plait_model_run' visibility='default' elf-symbol-id='function_plait_model_run'/>
    <var-decl name='function_plait_model_settle' type-id='db5a1d2e' mangled-name='function_plait_model_settle' visibility='default' elf-symbol-id='function_plait_model_settle'/>
    <var-decl name='function_plait_model_source' type-id='9b21fc1c' mangled-name='function_plait_model_source' visibility='default' elf-symbol-id='function_plait_model_source'/>
    <var-decl name='function_plait_model_threads' type-id='a585ac86' mangled-name='function_plait_model_threads' visibility='default' elf-symbol-id='function_plait_model_threads'/>
    <var-decl name='function_plait_model_write' type-id='cab920f3' mangled-name='function_plait_model_write' visibility='default' elf-symbol-id='function_plait_model_write'/>
    <var-decl name='function_plait_trainer_backward' type-id='6a24e881' mangled-name='function_plait_trainer_backward' visibility='default' elf-symbol-id='function_plait_trainer_backward'/>
    <var-decl name='function_plait_trainer_evaluate' type-id='197e0984' mangled-name='function_plait_trainer_evaluate' visibility='default' elf-symbol-id='function_plait_trainer_evaluate'/>
    <var-decl name='function_plait_trainer_free' type-id='33460076' mangled-name='function_plait_trainer_free' visibility='default' elf-symbol-id='function_plait_trainer_free'/>
    <var-decl name='function_plait_trainer_load' type-id='4346bfb3' mangled-name='function_plait_trainer_load' visibility='default' elf-symbol-id='function_plait_trainer_load'/>
    <var-decl name='function_plait_trainer_load_bytes' type-id='9d5d3698' mangled-name='function_plait_trainer_load_bytes' visibility='default' elf-symbol-id='function_plait_trainer_load_bytes'/>
    <var-decl name='function_plait_trainer_load_checkpoint' type-id='c81225f6' mangled-name='function_plait_trainer_load_checkpoint' visibility='default' elf-symbol-id='function_plait_trainer_load_checkpoint'/>
    <var-decl name='function_plait_trainer_model' type-id='a39e3bfa' mangled-name='function_plait_trainer_model' visibility='default' elf-symbol-id='function_plait_trainer_model'/>
    <var-decl name='function_plait_trainer_read_gradient' type-id='39faaf6b' mangled-name='function_plait_trainer_read_gradient' visibility='default' elf-symbol-id='function_plait_trainer_read_gradient'/>
    <var-decl name='function_plait_trainer_save' type-id='c81225f6' mangled-name='function_plait_trainer_save' visibility='default' elf-symbol-id='function_plait_trainer_save'/>
    <var-decl name='function_plait_trainer_save_checkpoint' type-id='c81225f6' mangled-name='function_plait_trainer_save_checkpoint' visibility='default' elf-symbol-id='function_plait_trainer_save_checkpoint'/>
    <var-decl name='function_plait_trainer_set_learning_rate' type-id='3ac72172' mangled-name='function_plait_trainer_set_learning_rate' visibility='default' elf-symbol-id='function_plait_trainer_set_learning_rate'/>
    <var-decl name='function_plait_trainer_step' type-id='0af6c2f2' mangled-name='function_plait_trainer_step' visibility='default' elf-symbol-id='function_plait_trainer_step'/>
    <var-decl name='function_plait_trainer_update' type-id='6c638d8f' mangled-name='function_plait_trainer_update' visibility='default' elf-symbol-id='function_plait_trainer_update'/>
    <var-decl name='function_plait_trainer_weight_count' type-id='6bc4ea9e' mangled-name='function_plait_trainer_weight_count' visibility='default' elf-symbol-id='function_plait_trainer_weight_count'/>
    <var-decl name='function_plait_trainer_weight_name' type-id='ab2e89ad' mangled-name='function_plait_trainer_weight_name' visibility='default' elf-symbol-id='function_plait_trainer_weight_name'/>
    <var-decl name='function_plait_trainer_weight_shape' type-id='80332e7e' mangled-name='function_plait_trainer_weight_shape' visibility='default' elf-symbol-id='function_plait_trainer_weight_shape'/>
    <var-decl name='function_plait_trainer_write_gradient' type-id='39faaf6b' mangled-name='function_plait_trainer_write_gradient' visibility='default' elf-symbol-id='function_plait_trainer_write_gradient'/>
    <var-decl name='function_plait_version' type-id='e5f872ed' mangled-name='function_plait_version' visibility='default' elf-symbol-id='function_plait_version'/>
    <function-type size-in-bits='64' id='8cb917cd'>
      <parameter type-id='a3ab4062'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='12fd1720'>
      <parameter type-id='95b0b27f'/>
      <parameter type-id='2f3e8833'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='777c96c6'>
      <parameter type-id='95b0b27f'/>
      <parameter type-id='2f3e8833'/>
      <parameter type-id='2f3e8833'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='cff1f329'>
      <parameter type-id='5b2671f6'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='30eaa740'>
      <parameter type-id='2423ffd0'/>
      <parameter type-id='80f4b756'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='9b3b543e'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='8e7192fe'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='7a487b19'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='838619b0'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='2f3e8833'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='666e5dc1'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='8f92235e'/>
      <return type-id='26a90f95'/>
    </function-type>
    <function-type size-in-bits='64' id='17b9a3e2'>
      <parameter type-id='ee44d2a3'/>
      <parameter type-id='2c621823'/>
      <parameter type-id='8f92235e'/>
      <return type-id='26a90f95'/>
    </function-type>
    <function-type size-in-bits='64' id='4cb04044'>
      <parameter type-id='f527b2c6'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='6beec422'/>
    </function-type>
    <function-type size-in-bits='64' id='403dbc71'>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='6285633a'>
      <parameter type-id='a9e351f9'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='dd521d81'>
      <parameter type-id='7e6dfc76'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='970dc201'>
      <parameter type-id='2f3e8833'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='69eb6da8'>
      <parameter type-id='40591e2f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='efb5ddd9'>
      <parameter type-id='f527b2c6'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='414b90b8'>
      <parameter type-id='5b2671f6'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='09bc6d24'>
      <parameter type-id='ee44d2a3'/>
      <parameter type-id='f73d07c3'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='ee0042e1'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='482b4a22'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f73d07c3'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='4b3bf95d'>
      <parameter type-id='2f3e8833'/>
      <return type-id='8028af9a'/>
    </function-type>
    <function-type size-in-bits='64' id='fdc799f6'>
      <parameter type-id='0c8c1d3a'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='faa3f6cd'/>
    </function-type>
    <function-type size-in-bits='64' id='3f633ec0'>
      <return type-id='2476b31d'/>
    </function-type>
    <function-type size-in-bits='64' id='7ff8572b'>
      <parameter type-id='a9e351f9'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='ebd844ca'/>
    </function-type>
    <function-type size-in-bits='64' id='7d129405'>
      <parameter type-id='2f3e8833'/>
      <return type-id='ebd844ca'/>
    </function-type>
    <function-type size-in-bits='64' id='ea5c03e2'>
      <parameter type-id='7e6dfc76'/>
      <return type-id='2a10dbfc'/>
    </function-type>
    <function-type size-in-bits='64' id='947343ea'>
      <parameter type-id='5b2671f6'/>
      <return type-id='e91df0c8'/>
    </function-type>
    <function-type size-in-bits='64' id='8e2094d0'>
      <parameter type-id='7e6dfc76'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='b50ed96b'/>
    </function-type>
    <function-type size-in-bits='64' id='8f66c5c8'>
      <parameter type-id='0356b60c'/>
      <parameter type-id='5b2671f6'/>
      <return type-id='b50ed96b'/>
    </function-type>
    <function-type size-in-bits='64' id='cc1c1adf'>
      <parameter type-id='5b2671f6'/>
      <return type-id='b50ed96b'/>
    </function-type>
    <function-type size-in-bits='64' id='276427e1'>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='5113b296'>
      <parameter type-id='80f4b756'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='bb4a4380'>
      <parameter type-id='946f38d0'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='ed7b0742'>
      <parameter type-id='5f1083b9'/>
      <parameter type-id='8b448bb8'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='76093155'>
      <parameter type-id='5f1083b9'/>
      <parameter type-id='cf8b6369'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='0c320b49'>
      <parameter type-id='a9e351f9'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='3143b44a'>
      <parameter type-id='a9e351f9'/>
      <parameter type-id='f73d07c3'/>
      <return type-id='f73d07c3'/>
    </function-type>
    <function-type size-in-bits='64' id='3cca3e74'>
      <parameter type-id='7e6dfc76'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='fc4687a1'>
      <parameter type-id='7e6dfc76'/>
      <parameter type-id='80f4b756'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='ae38dd99'>
      <parameter type-id='7e6dfc76'/>
      <parameter type-id='fcaa7e5c'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='d6e22ff1'>
      <parameter type-id='2f3e8833'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='d6e22ff2'>
      <parameter type-id='2f3e8833'/>
      <return type-id='9da381c4'/>
    </function-type>
    <function-type size-in-bits='64' id='ebcebc2b'>
      <parameter type-id='2f3e8833'/>
      <parameter type-id='0473ea3a'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='6aa1dadf'>
      <parameter type-id='2f3e8833'/>
      <parameter type-id='dac5b36c'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='d43d1c25'>
      <parameter type-id='40591e2f'/>
      <parameter type-id='63e171df'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='6beb2657'>
      <parameter type-id='a18afe6b'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='823ff866'>
      <parameter type-id='0c8c1d3a'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='72e72e1c'>
      <parameter type-id='a3ab4062'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='a9164bc3'>
      <parameter type-id='a3ab4062'/>
      <parameter type-id='a9e351f9'/>
      <parameter type-id='2c621823'/>
      <parameter type-id='dc2233c6'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='c78c2f9a'>
      <parameter type-id='a3ab4062'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='b03b0b0b'>
      <parameter type-id='a3ab4062'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='505bed1a'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='ff59482f'>
      <parameter type-id='95b0b27f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='9cc3d87c'>
      <parameter type-id='7ea3d60a'/>
      <return type-id='9da381c4'/>
    </function-type>
    <function-type size-in-bits='64' id='9cc3d87d'>
      <parameter type-id='7ea3d60a'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='509aeb14'>
      <parameter type-id='2a10dbfc'/>
      <parameter type-id='258932c4'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='81172fcc'>
      <parameter type-id='f527b2c6'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='9c071e88'>
      <parameter type-id='5b2671f6'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='b52c0b75'>
      <parameter type-id='bb99f89b'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='25102c25'>
      <parameter type-id='bb99f89b'/>
      <parameter type-id='2a10dbfc'/>
      <parameter type-id='57b8fdb2'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='16c57847'>
      <parameter type-id='7408d286'/>
      <parameter type-id='9da381c4'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='f3c1b39d'>
      <parameter type-id='4aafb922'/>
      <parameter type-id='4aafb922'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='727859f2'>
      <parameter type-id='dc824d89'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='70f35dbf'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='80f4b756'/>
      <return type-id='f73d07c3'/>
    </function-type>
    <function-type size-in-bits='64' id='9c501049'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='c371cbbf'/>
      <parameter type-id='b50ed96b'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='13cfe85d'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='3d7cf1bf'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='41237b8f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='b2a7697f'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='f73d07c3'/>
      <return type-id='f73d07c3'/>
    </function-type>
    <function-type size-in-bits='64' id='b2a76980'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='aa23af75'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='f73d07c3'/>
      <parameter type-id='f73d07c3'/>
      <return type-id='f73d07c3'/>
    </function-type>
    <function-type size-in-bits='64' id='9f96ea5a'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='c371cbbf'/>
      <parameter type-id='c371cbbf'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='fd9f80c7'>
      <parameter type-id='ee44d2a3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e91df0c8'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='1fa989db'>
      <parameter type-id='ee44d2a3'/>
      <parameter type-id='fbc25a53'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='740966a1'>
      <parameter type-id='ee44d2a3'/>
      <parameter type-id='2c621823'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='cb6a3334'>
      <parameter type-id='2423ffd0'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='20f41097'>
      <parameter type-id='2423ffd0'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='c371cbbf'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='08dc6890'>
      <parameter type-id='2423ffd0'/>
      <parameter type-id='b6b12592'/>
      <parameter type-id='cfe2266a'/>
      <parameter type-id='41237b8f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='a40edeb6'>
      <parameter type-id='2423ffd0'/>
      <parameter type-id='41237b8f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='228689a1'>
      <parameter type-id='848a8c96'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='320d5d33'>
      <parameter type-id='acb21f0b'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='2c360ee4'>
      <parameter type-id='acb21f0b'/>
      <parameter type-id='80f4b756'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='6752000f'>
      <parameter type-id='acb21f0b'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e91df0c8'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='87307328'>
      <parameter type-id='acb21f0b'/>
      <parameter type-id='939e0e05'/>
      <parameter type-id='7408d286'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='e12579cd'>
      <parameter type-id='acb21f0b'/>
      <parameter type-id='939e0e05'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='7408d286'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='10e35afa'>
      <parameter type-id='acb21f0b'/>
      <parameter type-id='939e0e05'/>
      <parameter type-id='4a7ac623'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='dec99810'>
      <parameter type-id='acb21f0b'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='53e9e09b'>
      <parameter type-id='c371cbbf'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='482f9eac'>
      <parameter type-id='c371cbbf'/>
      <parameter type-id='80f4b756'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='79c2ffa7'>
      <parameter type-id='c371cbbf'/>
      <parameter type-id='b50ed96b'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='313a298d'>
      <parameter type-id='c371cbbf'/>
      <parameter type-id='c371cbbf'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='d2be7cbd'>
      <parameter type-id='ee641400'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='7990c478'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='61e0a637'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='926f738f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='505b03bd'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='09ba6a45'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='2c3b7c7d'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='2f3e8833'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='a98b32e0'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='2a10dbfc'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='7d25bb3f'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='2a10dbfc'/>
      <parameter type-id='81ea0194'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='5fa0d98e'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='e91df0c8'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='d9e01b54'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='bf81649f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='e1c37a62'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='aa26cca2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='56cdf399'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='4b9d791e'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='81ea0194'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='6ace43f5'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f8f0514c'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='96ee24a5'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='a4dc031f'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='63e171df'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='8fad628b'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='e91df0c8'/>
      <parameter type-id='e91df0c8'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='add6e811'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='61480ae3'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='63e171df'/>
      <return type-id='11aabdbd'/>
    </function-type>
    <function-type size-in-bits='64' id='d87a9cfa'>
      <parameter type-id='7e6dfc76'/>
      <return type-id='81ea0194'/>
    </function-type>
    <function-type size-in-bits='64' id='dd674957'>
      <parameter type-id='2f3e8833'/>
      <return type-id='81ea0194'/>
    </function-type>
    <function-type size-in-bits='64' id='bf03268c'>
      <parameter type-id='81ea0194'/>
      <return type-id='81ea0194'/>
    </function-type>
    <function-type size-in-bits='64' id='bad49385'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='5f1083b9'/>
      <return type-id='ee44d2a3'/>
    </function-type>
    <function-type size-in-bits='64' id='f243835b'>
      <parameter type-id='61eda458'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='5f1083b9'/>
      <return type-id='ee44d2a3'/>
    </function-type>
    <function-type size-in-bits='64' id='f53cb1e7'>
      <parameter type-id='ee44d2a3'/>
      <parameter type-id='37c60bdc'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='ee44d2a3'/>
    </function-type>
    <function-type size-in-bits='64' id='139e30f0'>
      <parameter type-id='acb21f0b'/>
      <return type-id='ee44d2a3'/>
    </function-type>
    <function-type size-in-bits='64' id='8a7b3b86'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='5f1083b9'/>
      <return type-id='ee44d2a3'/>
    </function-type>
    <function-type size-in-bits='64' id='b84ae7f3'>
      <parameter type-id='2f3e8833'/>
      <return type-id='2423ffd0'/>
    </function-type>
    <function-type size-in-bits='64' id='80a675fa'>
      <parameter type-id='5b2671f6'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='4aafb922'/>
      <return type-id='2423ffd0'/>
    </function-type>
    <function-type size-in-bits='64' id='6845c907'>
      <parameter type-id='5b2671f6'/>
      <parameter type-id='4aafb922'/>
      <return type-id='2423ffd0'/>
    </function-type>
    <function-type size-in-bits='64' id='7f41b330'>
      <parameter type-id='81ea0194'/>
      <return type-id='2423ffd0'/>
    </function-type>
    <function-type size-in-bits='64' id='570789aa'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='3d7cf1bf'/>
      <return type-id='2423ffd0'/>
    </function-type>
    <function-type size-in-bits='64' id='21c3a59c'>
      <parameter type-id='1e5e026b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8028af9a'/>
      <return type-id='2423ffd0'/>
    </function-type>
    <function-type size-in-bits='64' id='3f930a0d'>
      <parameter type-id='ee44d2a3'/>
      <parameter type-id='2c621823'/>
      <return type-id='ed5d1b83'/>
    </function-type>
    <function-type size-in-bits='64' id='cbadfe77'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='5f1083b9'/>
      <parameter type-id='33c1e9e5'/>
      <return type-id='acb21f0b'/>
    </function-type>
    <function-type size-in-bits='64' id='6dfcf066'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='5f1083b9'/>
      <parameter type-id='33c1e9e5'/>
      <return type-id='acb21f0b'/>
    </function-type>
    <function-type size-in-bits='64' id='2cc64f8f'>
      <parameter type-id='a9e351f9'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='c371cbbf'/>
    </function-type>
    <function-type size-in-bits='64' id='52d2ff01'>
      <parameter type-id='2f3e8833'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='c371cbbf'/>
    </function-type>
    <function-type size-in-bits='64' id='e0f1ab0a'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e91df0c8'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='c371cbbf'/>
    </function-type>
    <function-type size-in-bits='64' id='7d455b14'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b50ed96b'/>
      <return type-id='c371cbbf'/>
    </function-type>
    <function-type size-in-bits='64' id='b28589b4'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='5b2671f6'/>
      <return type-id='c371cbbf'/>
    </function-type>
    <function-type size-in-bits='64' id='096fe55f'>
      <parameter type-id='a9e351f9'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='0cee9a7b'>
      <parameter type-id='7e6dfc76'/>
      <parameter type-id='76db3408'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='7cb32a81'>
      <parameter type-id='2f3e8833'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='ec72f34c'>
      <parameter type-id='54fa6d3f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='3fd0fa10'>
      <parameter type-id='95b0b27f'/>
      <parameter type-id='d8e6b335'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='1780940c'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='aa74046f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='0aa24224'>
      <parameter type-id='ee44d2a3'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='12294341'>
      <parameter type-id='2423ffd0'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='70c36bb1'>
      <parameter type-id='c9e28d8d'/>
      <parameter type-id='4409ecc7'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='d9c34bf0'>
      <parameter type-id='c9e28d8d'/>
      <parameter type-id='6d57c2d1'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2b76f38b'>
      <parameter type-id='c9e28d8d'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='d4fe0ed4'>
      <parameter type-id='c9e28d8d'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='ee51819c'>
      <parameter type-id='acb21f0b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='da3e62f8'>
      <parameter type-id='c371cbbf'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='d1d2592b'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d8015d0e'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2922fb19'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='8570a21a'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c039af2e'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2978d83f'>
      <parameter type-id='80f4b756'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='efe58a6a'>
      <parameter type-id='a9e351f9'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='63e171df'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='40df21c9'>
      <parameter type-id='a3ab4062'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='58c06771'>
      <parameter type-id='5b2671f6'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a5b3f03b'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='85334400'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='78c01427'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='6f9ff6c3'>
      <parameter type-id='81ea0194'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='8a459ee4'>
      <parameter type-id='ee44d2a3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='63e171df'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='1fba0dbc'>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='3b757b4a'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
